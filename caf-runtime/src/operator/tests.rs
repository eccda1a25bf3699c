//! Combiners against what gfortran itself computes. `CAF_FC` chooses the compiler.

use std::ffi::CString;
use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// A Fortran library, which stays loaded.
struct Library {
    handle: *mut libc::c_void,
    _folder: tempfile::TempDir,
}

impl Library {
    fn compile(source: &str, options: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("cases.f90"), source).unwrap();
        let output = std::process::Command::new(std::env::var_os("CAF_FC").unwrap_or("gfortran".into()))
            .current_dir(&folder)
            .args(["-shared", "-fPIC", "-ffree-line-length-none", "cases.f90", "-o", "cases.so"])
            .args(options)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let path = CString::new(folder.path().join("cases.so").to_str().unwrap()).unwrap();
        // SAFETY: the path is a C string, and the library is the one just built.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
        assert!(!handle.is_null());
        Self { handle, _folder: folder }
    }

    /// Calls `logical function NAME(callback)`.
    fn check(&self, name: &str, callback: *const ()) -> bool {
        let name = CString::new(format!("{name}_")).unwrap();
        // SAFETY: the sources below give each check this signature.
        unsafe {
            let symbol = libc::dlsym(self.handle, name.as_ptr());
            assert!(!symbol.is_null());
            std::mem::transmute::<*mut libc::c_void, extern "C" fn(*const ()) -> i32>(symbol)(callback) != 0
        }
    }
}

const CLASSES: [(&str, Class); 5] = [
    ("integer", Class::Integer),
    ("logical", Class::Logical),
    ("real", Class::Real),
    ("complex", Class::Complex),
    ("character", Class::Character),
];

/// What `co_reduce` would get: the operation, then `[flags, class, kind, bytes, count]`. Leaves the result in `a`.
extern "C" fn reduce(function: *const (), facts: &[i32; 5], a: *mut u8, b: *const u8) {
    let [flags, class, kind, bytes, count] = *facts;
    let class = CLASSES.get(class as usize).map_or(Class::Opaque, |entry| entry.1);
    let element = Element { class, kind: kind as u8, bytes: bytes as usize };
    // SAFETY: the Fortran caller describes its function and arrays.
    match unsafe { Combiner::user(function, flags, element) } {
        // SAFETY: likewise.
        Ok(combiner) => unsafe { combiner.combine(a, a, b, count as usize) },
        Err(error) => assert_eq!(error, Unsupported::NoDebugInfo(element)),
    }
}

/// A module with an operation that does not commute, and a function `check_NUMBER` that reduces with it.
/// `members` is one intrinsic type, or the members of a derived type with their dimensions, each followed by `;`.
fn case(number: usize, members: &str, by_value: bool) -> String {
    let class_of = |declared: &str| CLASSES.iter().position(|entry| declared.starts_with(entry.0)).unwrap();
    let is_derived = members.contains(';');
    let (mut definition, mut body, mut fill, mut compare) =
        (String::new(), String::new(), String::new(), String::new());
    for (i, member) in members.split_terminator(';').enumerate() {
        let part = if is_derived { format!("%m{i}") } else { String::new() };
        let (result, value, equals) = match CLASSES[class_of(member)].1 {
            Class::Logical => ("a@ .and. .not. b@", "mod(k, 3) > 0", ".eqv."),
            Class::Character => {
                ("b@(2:)//a@", "repeat(achar(64 + k, kind(x(k)@))//achar(96 + k, kind(x(k)@)), 200)", "==")
            }
            Class::Integer => ("2*a@ - b@", "k*(huge(x(k)@)/41)", "=="),
            Class::Complex => ("2*a@ - b@", "cmplx(k, -k*k, kind(x(k)@))/7", "=="),
            _ => ("2*a@ - b@", "real(k, kind(x(k)@))/7", "=="),
        };
        writeln!(definition, "{member} :: m{i}").unwrap();
        writeln!(body, "c{part} = {}", result.replace('@', &part)).unwrap();
        writeln!(fill, "x(k){part} = {}", value.replace('@', &part)).unwrap();
        writeln!(compare, "ok = ok .and. all([x(k){part} {equals} expected(k){part}])").unwrap();
    }
    let (declared, class, kind) =
        if is_derived { ("type(t)", 9, "0") } else { (members, class_of(members), "kind(x)") };
    let flags = 4 * usize::from(by_value) + usize::from(members.starts_with("character") && !is_derived);
    let passing = if by_value { "value" } else { "intent(in)" };
    format!(
        "module case_{number}
           type t
             {definition}
           end type
         contains
           pure function op(a, b) result(c)
             {declared}, {passing} :: a, b
             {declared} :: c
             {body}
           end function
         end module
         logical function check_{number}(reduce) result(ok)
           use case_{number}
           external reduce
           {declared}, volatile :: x(18), expected(9)
           do k = 1, 18
             {fill}
           end do
           do k = 1, 9
             expected(k) = op(x(k), x(k + 9))
           end do
           call reduce(op, [{flags}, {class}, {kind}, storage_size(x)/8, 9], %val(loc(x(1))), %val(loc(x(10))))
           ok = .true.
           do k = 1, 9
             {compare}
           end do
         end function\n"
    )
}

fn check_operations(types: &str, options: &[&str], works: bool) {
    let cases: Vec<_> = types.split_whitespace().flat_map(|members| [(members, false), (members, true)]).collect();
    let source: String = cases.iter().enumerate().map(|(i, (members, by_value))| case(i, members, *by_value)).collect();
    let library = Library::compile(&source, options);
    for (i, case) in cases.iter().enumerate() {
        assert_eq!(library.check(&format!("check_{i}"), reduce as *const ()), works, "{case:?} with {options:?}");
    }
}

#[test]
fn calls_operations_on_intrinsic_types() {
    let types =
        "integer(1) integer(2) integer(4) integer(8) integer(16) logical(1) logical(4) logical(8) real(4) real(8)
        complex(4) complex(8) character(1) character(5) character(8) character(12) character(2,4) character(3,4)";
    check_operations(types, &["-O0"], true);
    check_operations(types, &["-O2"], true);
}

#[cfg(target_arch = "x86_64")]
mod x86_64 {
    use mpi_core::section::Section;

    use super::*;

    const SMALL_DERIVED: &str =
        "integer; real; real(8); integer;real; real;real; complex; real,dimension(3); complex(8);
        real(8);integer; integer;real(8); real(8);real(8); integer(8);integer(8); real;real;integer; integer(16);
        real(10); real(16); character(3);real(8); real(8);logical(1); integer(1),dimension(9);real; character(7);
        real,dimension(-1:0);integer(2),dimension(2,2);";

    #[test]
    fn calls_operations_on_wide_and_large_types_without_debug_information() {
        let types = "real(10) real(16) complex(10) complex(16) character(17) character(300) character(5,4) integer(1);
            character(3); real(8),dimension(3); integer,dimension(5); complex(10); real(16);integer; real,dimension(2001);";
        check_operations(types, &["-O0"], true);
        check_operations(types, &["-O2"], true);
    }

    #[test]
    fn calls_operations_on_small_derived_types() {
        check_operations(SMALL_DERIVED, &["-g", "-O0"], true);
        check_operations(SMALL_DERIVED, &["-g", "-O2"], true);
        check_operations("real(8);integer; integer;real(8);", &["-gdwarf-4", "-O2", "-flto"], true);
        check_operations("integer(1);real(8); real(8);integer(1);", &["-g", "-fpack-derived"], true);
    }

    #[test]
    fn refuses_small_derived_types_without_debug_information() {
        for options in [&["-O2"][..], &["-g1"], &["-g", "-gz"]] {
            check_operations("real(8);integer;", options, false);
        }
    }

    extern "C" fn wide_kind(data: *const u8, count: &i32) -> i32 {
        // The x87 registers must outlast a switch to another thread.
        std::thread::sleep(std::time::Duration::from_micros(20));
        // SAFETY: the Fortran caller passes `count` reals.
        let evidence = unsafe { WideEvidence::gather(&Section::contiguous(data as usize, 16, *count as usize)) };
        evidence.kind(Op::Sum, 128).map_or(0, i32::from)
    }

    #[test]
    fn finds_the_kind_of_wide_reals() {
        // Each check starts from memory full of REAL(8) values, which kind 10 keeps as its padding.
        let check = |name: &str, kind: u8, value: &str| {
            format!(
                "logical function {name}(wide_kind) result(ok)
                   integer, external :: wide_kind
                   real({kind}), volatile :: x(1)
                   real(8), volatile :: dirt(2)
                   equivalence (x, dirt)
                   integer, volatile :: k
                   ok = .true.
                   do i = 1, 200
                     k = i
                     dirt = 1d0/k
                     x = {value}
                     found = wide_kind(%val(loc(x)), 1)
                     ok = ok .and. found == {kind}
                   end do
                 end function\n"
            )
        };
        let checks = [
            check("thirds_16", 16, "k/3.0_16"),
            check("doubles_16", 16, "k/3d0"),
            check("whole_10", 10, "k"),
            check("thirds_10", 10, "k/3.0_10"),
            check("whole_16", 16, "k"),
        ];
        let library = Library::compile(&checks.concat(), &["-O2"]);
        for name in ["thirds_16", "doubles_16", "whole_10", "thirds_10", "whole_16"] {
            assert!(library.check(name, wide_kind as *const ()), "{name}");
        }
    }

    #[test]
    fn refuses_wide_values_that_fit_both_kinds() {
        let verdict = |values: &[u128], op| {
            let mut evidence = WideEvidence::default();
            values.iter().for_each(|&bits| evidence.add(bits, Some(&[0; 8])));
            evidence.kind(op, 2)
        };
        let (one_10, one_16, tiny_16) = (0x3fff_8000 << 48, 0x3fff << 112, 0x3f00 << 112);
        assert_eq!(verdict(&[one_10], Op::Sum), Ok(10));
        assert_eq!(verdict(&[one_16 | one_10], Op::Sum), Err(Unsupported::WideKind));
        assert_eq!(verdict(&[one_16 | one_10, one_16 | 1 << 63], Op::Sum), Ok(16));
        // As padding beside two zeros of kind 10, these would spill into the value when added.
        assert_eq!(verdict(&[one_16, tiny_16], Op::Sum), Err(Unsupported::WideKind));
        assert_eq!(verdict(&[one_16, tiny_16], Op::Max), Ok(16));
    }
}

fn combine<T: Clone>(op: Op, class: Class, kind: u8, count: usize, left: &[T], right: &[T]) -> Vec<T> {
    let element = Element { class, kind, bytes: size_of_val(left) / count };
    let mut out = right.to_vec();
    let target = out.as_mut_ptr().cast();
    // SAFETY: all three arrays have `count` elements.
    unsafe { Combiner::intrinsic(op, element).unwrap().combine(target, left.as_ptr().cast(), target, count) };
    out
}

#[test]
fn sums_complex_numbers_by_parts() {
    assert_eq!(combine(Op::Sum, Class::Complex, 8, 2, &[1.0, 2.0, 3.0, 4.0], &[0.5; 4]), [1.5, 2.5, 3.5, 4.5]);
}

#[test]
fn refuses_reductions_that_fortran_lacks() {
    for (op, class) in [(Op::Max, Class::Complex), (Op::Sum, Class::Character), (Op::Sum, Class::Opaque)] {
        let element = Element { class, kind: 4, bytes: 8 };
        assert_eq!(Combiner::intrinsic(op, element).err(), Some(Unsupported::Intrinsic(element)));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn orders_strings_by_character_code(length in 0..5usize, codes in prop::collection::vec(prop_oneof![Just(65u32), 0..70_000u32], 24)) {
        fn check<T: Ord + Copy + std::fmt::Debug>(kind: u8, length: usize, codes: &[T]) {
            let (left, right) = (&codes[..3 * length], &codes[12..][..3 * length]);
            let pairs = || left.chunks(length.max(1)).zip(right.chunks(length.max(1)));
            let least: Vec<T> = pairs().flat_map(|(a, b)| a.min(b)).copied().collect();
            let greatest: Vec<T> = pairs().flat_map(|(a, b)| a.max(b)).copied().collect();
            assert_eq!(combine(Op::Min, Class::Character, kind, 3, left, right), least);
            assert_eq!(combine(Op::Max, Class::Character, kind, 3, left, right), greatest);
        }
        check(4, length, &codes);
        check(1, length, &codes.iter().map(|&code| code as u8).collect::<Vec<_>>());
    }
}
