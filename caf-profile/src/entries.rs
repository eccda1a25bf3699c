//! The entry points that are measured. Arguments are named by their places in `caf_gfortran.h` and `icaf.h`.

use std::arch::naked_asm;
use std::sync::atomic::AtomicUsize;

use crate::call::{self, Arguments, Entry, Kind, Route};
use crate::passes;
use crate::sizes::{self, Size};

/// Counts the call and goes on to the runtime, if the pass at place `ax` of a half has the key `r11d`.
macro_rules! admit {
    ($half:literal) => {
        concat!(
            "movzx eax, ax\n",
            concat!("cmp [r10 + 8 * rax + 4 + ", $half, "], r11d\n"),
            "jne 2f\n",
            concat!("inc qword ptr [r10 + 8 * rax + ", $half, "]\n"),
            "jmp qword ptr [rip + {entry}]\n",
            "2:",
        )
    };
}

/// Exports a function that hands its arguments to [`call::measure`], unless the call has a [pass](crate::passes).
///
/// For passes, one register holds the image. The other is the stack pointer, or better a temporary that the compiler
/// makes for each statement. They give the first place to look. A place that depended on the return address would be
/// known so late that the count's store holds up the runtime's loads, which doubles the cost.
macro_rules! entries {
    ($($name:ident $(in $image:ident by $hint:ident)?: $statement:literal, $kind:ident, $route:expr, $size:expr;)+) => {$(
        const _: () = {
            #[allow(unused_unsafe, reason = "only some sizes lie behind pointers")]
            static ENTRY: Entry = Entry {
                next: AtomicUsize::new(0),
                symbol: concat!(stringify!($name), "\0"),
                statement: $statement,
                kind: Kind::$kind,
                route: $route,
                has_passes: !concat!($(stringify!($image))?).is_empty(),
                // SAFETY: it is given the arguments of a call of this entry point.
                size: |arguments| unsafe { ($size as unsafe fn(&Arguments) -> Size)(arguments) },
            };

            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name() {
                naked_asm!(
                    // Each function has a section of its own, so this aligns its start.
                    ".p2align 6",
                    ".cfi_startproc",
                    $(
                        concat!("imul r11, ", stringify!($hint), ", {mix}"),
                        "add r11d, [rsp]",
                        "lea r10, [rip + {passes}]",
                        concat!("lea eax, [", stringify!($hint), " + ", stringify!($image), "]"),
                        admit!("0"),
                        "imul eax, r11d, {mix}",
                        "shr eax, 16",
                        concat!("lea eax, [rax + ", stringify!($image), "]"),
                        admit!("{half}"),
                        // The request, which becomes part of the arguments.
                        "mov [rsp - 4], r11d",
                        "mov [rsp - 6], ax",
                        concat!("lea eax, [", stringify!($hint), " + ", stringify!($image), "]"),
                        "mov [rsp - 8], ax",
                    )?
                    "/* {passes} {half} {mix} */",
                    "sub rsp, 56",
                    ".cfi_adjust_cfa_offset 56",
                    "mov [rsp], rdi",
                    "mov [rsp + 8], rsi",
                    "mov [rsp + 16], rdx",
                    "mov [rsp + 24], rcx",
                    "mov [rsp + 32], r8",
                    "mov [rsp + 40], r9",
                    "mov rdi, rsp",
                    "lea rsi, [rip + {entry}]",
                    "call {measure}",
                    "add rsp, 56",
                    ".cfi_adjust_cfa_offset -56",
                    "ret",
                    ".cfi_endproc",
                    entry = sym ENTRY,
                    measure = sym call::measure,
                    passes = sym passes::PASSES,
                    half = const size_of_val(&passes::PASSES) / 2,
                    mix = const 0x61c8_8647,
                )
            }
        };
    )+};
}

const NOTHING: fn(&Arguments) -> Size = |_| Size::Fixed(0);
const ATOM: fn(&Arguments) -> Size = |_| Size::Fixed(size_of::<i32>());
const COLLECTED: unsafe fn(&Arguments) -> Size = sizes::local::<0>;

use Route::{Between, From, Nowhere, To};

entries! {
    _gfortran_caf_init: "start", Start, Nowhere, NOTHING;
    _gfortran_caf_finalize: "END PROGRAM", Wait, Nowhere, NOTHING;
    _gfortran_caf_stop_numeric: "STOP", Wait, Nowhere, NOTHING;
    _gfortran_caf_stop_str: "STOP", Wait, Nowhere, NOTHING;
    _gfortran_caf_register: "ALLOCATE", Wait, Nowhere, NOTHING;
    _gfortran_caf_deregister: "DEALLOCATE", Wait, Nowhere, NOTHING;
    _gfortran_caf_sync_all: "SYNC ALL", Wait, Nowhere, NOTHING;
    _gfortran_caf_sync_memory: "SYNC MEMORY", Transfer, Nowhere, NOTHING;
    _gfortran_caf_sync_images: "SYNC IMAGES", Wait, Nowhere, NOTHING;
    _gfortran_caf_lock: "LOCK", Wait, Nowhere, NOTHING;
    _gfortran_caf_unlock: "UNLOCK", Transfer, Nowhere, NOTHING;
    _gfortran_caf_event_post: "EVENT POST", Transfer, Nowhere, NOTHING;
    _gfortran_caf_event_wait: "EVENT WAIT", Wait, Nowhere, NOTHING;
    _gfortran_caf_event_query in rdx by rsp: "EVENT_QUERY", Transfer, To(2), NOTHING;
    _gfortran_caf_atomic_define in rdx by rsp: "ATOMIC_DEFINE", Transfer, To(2), ATOM;
    _gfortran_caf_atomic_ref in rdx by rsp: "ATOMIC_REF", Transfer, From(2), ATOM;
    _gfortran_caf_atomic_cas in rdx by rsp: "ATOMIC_CAS", Transfer, To(2), ATOM;
    _gfortran_caf_atomic_op in rcx by rsp: "atomic update", Transfer, To(3), ATOM;
    _gfortran_caf_co_broadcast: "CO_BROADCAST", Wait, Nowhere, COLLECTED;
    _gfortran_caf_co_sum: "CO_SUM", Wait, Nowhere, COLLECTED;
    _gfortran_caf_co_min: "CO_MIN", Wait, Nowhere, COLLECTED;
    _gfortran_caf_co_max: "CO_MAX", Wait, Nowhere, COLLECTED;
    _gfortran_caf_co_reduce: "CO_REDUCE", Wait, Nowhere, COLLECTED;
    _gfortran_caf_form_team: "FORM TEAM", Wait, Nowhere, NOTHING;
    _gfortran_caf_change_team: "CHANGE TEAM", SwitchTeam, Nowhere, NOTHING;
    _gfortran_caf_sync_team: "SYNC TEAM", Wait, Nowhere, NOTHING;
    _gfortran_caf_end_team: "END TEAM", SwitchTeam, Nowhere, NOTHING;

    _gfortran_caf_get in rdx by rcx: "get", Transfer, From(2), sizes::section;
    _gfortran_caf_send in rdx by rcx: "put", Transfer, To(2), sizes::section;
    _gfortran_caf_sendget: "copy", Transfer, Between(7, 2), sizes::section;
    _gfortran_caf_get_by_ref in rsi by rcx: "get", Transfer, From(1), sizes::local::<2>;
    _gfortran_caf_send_by_ref in rsi by rcx: "put", Transfer, To(1), sizes::put_by_reference;
    _gfortran_caf_sendget_by_ref: "copy", Transfer, Between(4, 1), sizes::copy_by_reference;
    _gfortran_caf_is_present in rsi by rsp: "ALLOCATED", Transfer, From(1), NOTHING;

    _gfortran_caf_get_from_remote in rcx by r9: "get", Transfer, From(3), sizes::accessed;
    _gfortran_caf_send_to_remote in rcx by rsp: "put", Transfer, To(3), sizes::accessed;
    // Only the accessors know how much this one moves.
    _gfortran_caf_transfer_between_remotes: "copy", Transfer, Between(10, 3), NOTHING;
    _gfortran_caf_is_present_on_remote in rsi by rsp: "ALLOCATED", Transfer, From(1), NOTHING;

    for_rtl_ICAF_INIT: "start", Start, Nowhere, NOTHING;
    for_rtl_ICAF_FINALIZE: "END PROGRAM", Wait, Nowhere, NOTHING;
    for_rtl_ICAF_ALLOC_COINIT: "ALLOCATE", Wait, Nowhere, NOTHING;
    for_rtl_ICAF_CO_DESTROY: "DEALLOCATE", Wait, Nowhere, NOTHING;
    for_rtl_ICAF_GET: "get", Transfer, From(1), |words| Size::Varying(words.at(4));
    for_rtl_ICAF_PUT: "put", Transfer, To(1), |words| Size::Varying(words.at(4));
    for_rtl_ICAF_ARRAY_GET: "get", Transfer, From(1), sizes::c_array;
    for_rtl_ICAF_ARRAY_PUT: "put", Transfer, To(1), sizes::c_array;
    for_rtl_ICAF_BARRIER: "SYNC ALL", Wait, Nowhere, NOTHING;
    for_rtl_ICAF_BARRIER_IMGS: "SYNC IMAGES", Wait, Nowhere, NOTHING;
    for_rtl_ICAF_BARRIER_IMGS_STAR: "SYNC IMAGES", Wait, Nowhere, NOTHING;
    for_rtl_ICAF_BARRIER_TEAM: "SYNC TEAM", Wait, Nowhere, NOTHING;
    for_rtl_ICAF_MEMORY_BARRIER: "SYNC MEMORY", Transfer, Nowhere, NOTHING;
    for_rtl_ICAF_CRITICAL: "LOCK", Wait, Nowhere, NOTHING;
    for_rtl_ICAF_ENDCRITICAL: "UNLOCK", Transfer, Nowhere, NOTHING;
    for_rtl_ICAF_LOCK: "LOCK", Wait, Nowhere, NOTHING;
    for_rtl_ICAF_UNLOCK: "UNLOCK", Transfer, Nowhere, NOTHING;
    for_rtl_ICAF_POST_EVENT: "EVENT POST", Transfer, Nowhere, NOTHING;
    for_rtl_ICAF_WAIT_EVENT: "EVENT WAIT", Wait, Nowhere, NOTHING;
    for_rtl_ICAF_QUERY_EVENT: "EVENT_QUERY", Transfer, Nowhere, NOTHING;
    for_rtl_ICAF_ATOMIC in rsi by rsp: "atomic update", Transfer, To(1), ATOM;
    for_rtl_ICAF_ATOMIC_CAS in rsi by rsp: "ATOMIC_CAS", Transfer, To(1), ATOM;
    for_rtl_ICAF_BROADCAST_DESCR: "CO_BROADCAST", Wait, Nowhere, |words| Size::Varying(words.at(1));
    for_rtl_ICAF_BROADCAST_OP_DESCR: "CO_REDUCE", Wait, Nowhere, sizes::c_reduction;
    for_rtl_ICAF_USER_DEFINED_COREDUCE: "CO_REDUCE", Wait, Nowhere, |words| Size::Varying(words.at(1) * words.at(2));
    for_rtl_ICAF_FORM_AND_PROCESS_TEAM: "FORM TEAM", Wait, Nowhere, NOTHING;
    for_rtl_ICAF_CHECK_AND_SWITCH_TEAM: "CHANGE TEAM", SwitchTeam, Nowhere, NOTHING;
    for_rtl_ICAF_END_TEAM: "END TEAM", SwitchTeam, Nowhere, NOTHING;
}
