//! The part of libfabric's interface that we use, as API 1.17 lays it out. Structures that only the library creates
//! are cut short after the last field that we need. A test compares every offset with the C headers.

#![allow(dead_code, reason = "fields stand here to place those that follow")]

use std::ffi::{c_char, c_int, c_void};

pub const API_VERSION: u32 = 1 << 16 | 17;

macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr;)*) => {
        $(pub const $name: $type = $value;)*
        #[cfg(test)]
        const CONSTANTS: &[(&str, u64)] = &[$((stringify!($name), $name as u64)),*];
    };
}

constants! {
    FI_MSG: u64 = 1 << 1;
    FI_TAGGED: u64 = 1 << 3;
    FI_RECV: u64 = 1 << 10;
    FI_SEND: u64 = 1 << 11;
    FI_LOCAL_COMM: u64 = 1 << 51;
    FI_REMOTE_COMM: u64 = 1 << 52;
    FI_CONTEXT: u64 = 1 << 59;
    FI_CONTEXT2: u64 = 1 << 52;
    FI_ADDR_UNSPEC: u64 = u64::MAX;
    FI_MR_LOCAL: c_int = 1 << 2;
    FI_MR_VIRT_ADDR: c_int = 1 << 4;
    FI_MR_ALLOCATED: c_int = 1 << 5;
    FI_MR_PROV_KEY: c_int = 1 << 6;
    FI_MR_ENDPOINT: c_int = 1 << 9;
    FI_EP_RDM: c_int = 3;
    FI_THREAD_DOMAIN: c_int = 3;
    FI_PROGRESS_MANUAL: c_int = 2;
    FI_RM_ENABLED: c_int = 2;
    FI_CQ_FORMAT_MSG: c_int = 2;
    FI_WAIT_NONE: c_int = 0;
    FI_WAIT_SET: c_int = 2;
    FI_WAIT_FD: c_int = 3;
    FI_GETWAIT: c_int = 5;
    FI_ENABLE: c_int = 6;
    FI_SOCKADDR: u32 = 1;
    FI_SOCKADDR_IN6: u32 = 3;
    FI_EAGAIN: isize = libc::EAGAIN as isize;
    FI_ENOSYS: isize = libc::ENOSYS as isize;
    FI_EAVAIL: isize = 259;
}

macro_rules! structures {
    ($($name:ident = $c_name:literal { $($field:ident: $type:ty,)* })*) => {
        $(#[repr(C)] pub struct $name { $(pub $field: $type,)* })*
        #[cfg(test)]
        const OFFSETS: &[(&str, &str, usize)] =
            &[$($(($c_name, stringify!($field), std::mem::offset_of!($name, $field)),)*)*];
    };
}

pub type Pointer = *mut c_void;
type Unused = usize;
type Open<Parent, Attributes, Child> =
    unsafe extern "C" fn(*mut Parent, *mut Attributes, *mut *mut Child, Pointer) -> c_int;

structures! {
    Info = "fi_info" {
        next: *mut Info, caps: u64, mode: u64, addr_format: u32, src_addrlen: usize, dest_addrlen: usize,
        src_addr: Pointer, dest_addr: Pointer, handle: Pointer, tx_attr: *mut TxAttr, rx_attr: Pointer,
        ep_attr: *mut EpAttr, domain_attr: *mut DomainAttr, fabric_attr: *mut FabricAttr,
    }
    TxAttr = "fi_tx_attr" { caps: u64, mode: u64, op_flags: u64, msg_order: u64, comp_order: u64, inject_size: usize, }
    EpAttr = "fi_ep_attr" { r#type: c_int, protocol: u32, protocol_version: u32, max_msg_size: usize, }
    DomainAttr = "fi_domain_attr" {
        domain: Pointer, name: *const c_char, threading: c_int, control_progress: c_int, data_progress: c_int,
        resource_mgmt: c_int, av_type: c_int, mr_mode: c_int,
    }
    FabricAttr = "fi_fabric_attr" { fabric: Pointer, name: *const c_char, prov_name: *const c_char, }
    AvAttr = "fi_av_attr" {
        r#type: c_int, rx_ctx_bits: c_int, count: usize, ep_per_node: usize, name: usize, map_addr: usize, flags: u64,
    }
    CqAttr = "fi_cq_attr" {
        size: usize, flags: u64, format: c_int, wait_obj: c_int, signaling_vector: c_int, wait_cond: c_int,
        wait_set: usize,
    }
    CqEntry = "fi_cq_msg_entry" { op_context: usize, flags: u64, len: usize, }
    CqError = "fi_cq_err_entry" {
        op_context: usize, flags: u64, len: usize, buf: usize, data: u64, tag: u64, olen: usize, err: c_int,
        prov_errno: c_int, err_data: usize, err_data_size: usize,
    }

    Fid = "fid" { fclass: usize, context: Pointer, ops: &'static FidOps, }
    FidOps = "fi_ops" {
        size: usize,
        close: unsafe extern "C" fn(*mut Fid) -> c_int,
        bind: unsafe extern "C" fn(*mut Fid, *mut Fid, u64) -> c_int,
        control: unsafe extern "C" fn(*mut Fid, c_int, Pointer) -> c_int,
    }
    Fabric = "fid_fabric" { fid: Fid, ops: &'static FabricOps, }
    FabricOps = "fi_ops_fabric" {
        size: usize, domain: Open<Fabric, Info, Domain>, passive_ep: Unused, eq_open: Unused,
        wait_open: unsafe extern "C" fn(*mut Fabric, *mut WaitAttr, *mut *mut Wait) -> c_int,
        trywait: unsafe extern "C" fn(*mut Fabric, *mut *mut Fid, c_int) -> c_int,
    }
    WaitAttr = "fi_wait_attr" { wait_obj: c_int, flags: u64, }
    Wait = "fid_wait" { fid: Fid, ops: &'static WaitOps, }
    WaitOps = "fi_ops_wait" { size: usize, wait: unsafe extern "C" fn(*mut Wait, c_int) -> c_int, }
    Domain = "fid_domain" { fid: Fid, ops: &'static DomainOps, mr: &'static MrOps, }
    DomainOps = "fi_ops_domain" {
        size: usize, av_open: Open<Domain, AvAttr, Av>, cq_open: Open<Domain, CqAttr, Cq>,
        endpoint: Open<Domain, Info, Ep>,
    }
    Mr = "fid_mr" { fid: Fid, mem_desc: Pointer, }
    MrOps = "fi_ops_mr" {
        size: usize,
        reg: unsafe extern "C" fn(*mut Fid, usize, usize, u64, u64, u64, u64, *mut *mut Mr, Pointer) -> c_int,
    }
    Av = "fid_av" { fid: Fid, ops: &'static AvOps, }
    AvOps = "fi_ops_av" {
        size: usize, insert: unsafe extern "C" fn(*mut Av, *const u8, usize, *mut u64, u64, Pointer) -> c_int,
    }
    Cq = "fid_cq" { fid: Fid, ops: &'static CqOps, }
    CqOps = "fi_ops_cq" {
        size: usize,
        read: unsafe extern "C" fn(*mut Cq, *mut CqEntry, usize) -> isize,
        readfrom: Unused,
        readerr: unsafe extern "C" fn(*mut Cq, *mut CqError, u64) -> isize,
    }
    Ep = "fid_ep" {
        fid: Fid, ops: &'static EpOps, cm: &'static CmOps, msg: &'static MsgOps, rma: Unused, tagged: &'static TaggedOps,
    }
    EpOps = "fi_ops_ep" { size: usize, cancel: unsafe extern "C" fn(*mut Fid, usize) -> isize, }
    CmOps = "fi_ops_cm" {
        size: usize, setname: Unused, getname: unsafe extern "C" fn(*mut Fid, *mut u8, *mut usize) -> c_int,
    }
    MsgOps = "fi_ops_msg" {
        size: usize,
        recv: unsafe extern "C" fn(*mut Ep, usize, usize, Pointer, u64, usize) -> isize,
        recvv: Unused, recvmsg: Unused,
        send: unsafe extern "C" fn(*mut Ep, usize, usize, Pointer, u64, usize) -> isize,
        sendv: Unused, sendmsg: Unused,
        inject: unsafe extern "C" fn(*mut Ep, *const u8, usize, u64) -> isize,
    }
    TaggedOps = "fi_ops_tagged" {
        size: usize,
        recv: unsafe extern "C" fn(*mut Ep, usize, usize, Pointer, u64, u64, u64, usize) -> isize,
        recvv: Unused, recvmsg: Unused,
        send: unsafe extern "C" fn(*mut Ep, usize, usize, Pointer, u64, u64, usize) -> isize,
    }
}

#[test]
fn layouts_and_constants_agree_with_the_c_headers() {
    let headers = ["fabric", "fi_domain", "fi_endpoint", "fi_cm", "fi_tagged", "fi_errno"];
    let mut source = headers.map(|name| format!("#include <rdma/{name}.h>\n")).concat();
    let offset = |&(name, field, offset): &(&str, &str, usize)| {
        format!("offsetof(struct {name}, {}) == {offset}", field.trim_start_matches("r#"))
    };
    let values = CONSTANTS.iter().map(|(name, value)| format!("{name} == {value}ULL"));
    for claim in OFFSETS.iter().map(offset).chain(values) {
        source += &format!("_Static_assert({claim}, \"{claim}\");\n");
    }
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    let compiled = std::process::Command::new("cc").arg("-fsyntax-only").arg(file.path()).output().unwrap();
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
}
