//! Loads libfabric, and asks it for the best way to the other hosts.

use std::ffi::{CStr, c_char, c_int};
use std::io;
use std::net::IpAddr;
use std::ptr::{null, null_mut};

use super::ffi::{self, Fabric, FabricAttr, Info, Pointer};
use crate::dynamic::Library;

/// Fastest first. Any other comes after these, unless `FI_PROVIDER` leaves no choice.
const PROVIDERS: [&str; 8] = ["cxi", "efa", "opx", "psm2", "verbs;ofi_rxm", "net", "tcp", "tcp;ofi_rxm"];

/// Defaults for libfabric's own settings. Its cache of registrations would not notice the heap giving pages back.
const DEFAULTS: [(&str, &str); 2] = [("IPATH_NO_BACKTRACE", "1"), ("FI_MR_CACHE_MAX_COUNT", "0")];

pub struct Libfabric {
    getinfo: unsafe extern "C" fn(u32, *const c_char, *const c_char, u64, *const Info, *mut *mut Info) -> c_int,
    dupinfo: unsafe extern "C" fn(*const Info) -> *mut Info,
    pub fabric: unsafe extern "C" fn(*mut FabricAttr, *mut *mut Fabric, Pointer) -> c_int,
    strerror: unsafe extern "C" fn(c_int) -> *const c_char,
    /// The hints and the list that they gave. Providers may point into them, and a leak checker must find them.
    kept: [*mut Info; 2],
}

/// Runs `work` with our defaults in the environment, and undoes what it does to the actions of signals. Some builds
/// install handlers that turn a crash into an exit.
pub fn with_process_preserved<T>(work: impl FnOnce() -> T) -> T {
    let added: Vec<_> = DEFAULTS.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()).collect();
    // SAFETY: a job is joined before the program has threads, and each action is put back as it was read.
    unsafe {
        let actions =
            [libc::SIGINT, libc::SIGILL, libc::SIGABRT, libc::SIGBUS, libc::SIGSEGV, libc::SIGTERM].map(|signal| {
                let mut action = std::mem::zeroed();
                libc::sigaction(signal, null(), &mut action);
                (signal, action)
            });
        added.iter().for_each(|(name, value)| std::env::set_var(name, value));
        let result = crate::service::without_signals(work);
        added.iter().for_each(|(name, _)| std::env::remove_var(name));
        for (signal, action) in actions {
            libc::sigaction(signal, &action, null_mut());
        }
        result
    }
}

impl Libfabric {
    pub fn load() -> io::Result<Self> {
        let advice = "a job on several hosts needs libfabric 1.17 or later (package libfabric1 on Debian and Ubuntu, \
                      libfabric on Fedora and conda-forge)";
        let library = Library::open(c"libfabric.so.1", advice)?;
        // SAFETY: these are the functions' types at those versions. The newest versions may take other structures.
        unsafe {
            Ok(Self {
                getinfo: library.function(c"fi_getinfo", Some(c"FABRIC_1.3"))?,
                dupinfo: library.function(c"fi_dupinfo", Some(c"FABRIC_1.3"))?,
                fabric: library.function(c"fi_fabric", Some(c"FABRIC_1.1"))?,
                strerror: library.function(c"fi_strerror", Some(c"FABRIC_1.0"))?,
                kept: [null_mut(); 2],
            })
        }
    }

    pub fn check(&self, call: &str, code: c_int) -> io::Result<()> {
        if code >= 0 {
            return Ok(());
        }
        // SAFETY: it gives a string for any number.
        let reason = unsafe { CStr::from_ptr((self.strerror)(-code)) }.to_string_lossy();
        Err(io::Error::other(format!("libfabric: {call}: {reason}")))
    }

    /// The best provider, on the first of the `preferred` addresses that it has, or else on one that leads elsewhere.
    pub fn choose(&mut self, preferred: &[IpAddr]) -> io::Result<&'static mut Info> {
        let mut list = null_mut();
        // SAFETY: `dupinfo` of null gives zeroed hints with all their parts. The list is never freed.
        unsafe {
            let hints = (self.dupinfo)(null()).as_mut().ok_or(io::ErrorKind::OutOfMemory)?;
            // Asking to reach other machines would hide the loopback interface.
            let reach = if preferred.iter().any(IpAddr::is_loopback) { 0 } else { ffi::FI_REMOTE_COMM };
            hints.caps = ffi::FI_MSG | ffi::FI_TAGGED | ffi::FI_LOCAL_COMM | reach;
            hints.mode = ffi::FI_CONTEXT | ffi::FI_CONTEXT2;
            (*hints.ep_attr).r#type = ffi::FI_EP_RDM;
            let domain = &mut *hints.domain_attr;
            (domain.threading, domain.data_progress) = (ffi::FI_THREAD_DOMAIN, ffi::FI_PROGRESS_MANUAL);
            domain.resource_mgmt = ffi::FI_RM_ENABLED;
            domain.mr_mode = ffi::FI_MR_LOCAL
                | ffi::FI_MR_VIRT_ADDR
                | ffi::FI_MR_ALLOCATED
                | ffi::FI_MR_PROV_KEY
                | ffi::FI_MR_ENDPOINT;
            let code = (self.getinfo)(ffi::API_VERSION, null(), null(), 0, hints, &mut list);
            self.kept = [hints, list];
            self.check("no provider reaches other hosts (see FI_PROVIDER and fi_info)", code)?;
            let all = std::iter::successors(list.as_mut(), |info| info.next.as_mut());
            let merit = |info: &&mut Info| {
                let provider = PROVIDERS.iter().position(|&name| name == provider(info)).unwrap_or(usize::MAX);
                let address = ip_address(info);
                let preference = preferred.iter().position(|&each| Some(each) == address).unwrap_or(usize::MAX);
                (provider, preference, address.is_none_or(|ip| ip.is_loopback()), address.map(|ip| ip.is_ipv6()))
            };
            Ok(all.min_by_key(merit).expect("success gives a list"))
        }
    }
}

pub fn provider(info: &Info) -> String {
    // SAFETY: the library names the provider of each entry.
    unsafe { CStr::from_ptr((*info.fabric_attr).prov_name) }.to_string_lossy().into_owned()
}

/// The interface's address, if the provider works with IP addresses.
pub fn ip_address(info: &Info) -> Option<IpAddr> {
    let address = (ffi::FI_SOCKADDR..=ffi::FI_SOCKADDR_IN6).contains(&info.addr_format).then_some(info.src_addr)?;
    // SAFETY: in these formats it is null or a socket address, whose family tells its type.
    unsafe {
        match i32::from(address.cast::<libc::sockaddr>().as_ref()?.sa_family) {
            libc::AF_INET => Some((*address.cast::<libc::sockaddr_in>()).sin_addr.s_addr.to_ne_bytes().into()),
            libc::AF_INET6 => Some((*address.cast::<libc::sockaddr_in6>()).sin6_addr.s6_addr.into()),
            _ => None,
        }
    }
}
