use fortran_tests::compilers;

use crate::{User, oldest_and_newest};

#[test]
fn the_library_exports_only_its_interface() {
    let script = r#"readelf -d "$TREE/lib/libcaf_runtime.so" | grep -F 'soname: [libcaf_runtime.so.1]' >&2
        nm -D --defined-only "$TREE/lib/libcaf_runtime.so" | cut -d' ' -f3 | LC_ALL=C sort"#;
    let exports = User::new().run(script).output;
    // Another test compares these two families with the headers.
    let others =
        exports.lines().filter(|name| !name.starts_with("_gfortran_caf_") && !name.starts_with("for_rtl_ICAF_"));
    assert_eq!(
        others.collect::<Vec<_>>(),
        ["__wrap_memcpy", "caf_initial_image", "calloc", "free", "malloc", "malloc_usable_size", "realloc"]
    );
}

#[test]
fn a_program_that_needs_the_unversioned_name_still_runs() {
    User::new().run(
        r#"mkdir old
        nm -D --defined-only "$TREE/lib/libcaf_runtime.so" | sed -n 's/.* \(_gfortran_caf_.*\)/void \1(void) {}/p' >old/stub.c
        cc -shared -fPIC old/stub.c -o old/libcaf_runtime.so
        gfortran -fcoarray=lib -g -I"$TREE/include/caf-fortran" app/main.f90 -Lold -lcaf_runtime -Xlinker -rpath="$TREE/lib"
        readelf -d a.out | grep -F '[libcaf_runtime.so]'; works ./a.out"#,
    );
}

#[test]
fn a_static_program_runs_after_the_tree_is_removed() {
    for compiler in oldest_and_newest() {
        User::new().run_with(
            compiler,
            r#"cp -a "$TREE" tree; export CAF_FC=$GFORTRAN
            tree/bin/caf -O2 -static-libcaf -c app/main.f90
            tree/bin/caf -static-libcaf main.o -o main
            tree/bin/caf -O2 -static-libcaf -x f95 app/main.f90 -o whole -l:libgfortran.a -l:libquadmath.a -Wl,--as-needed
            rm -r tree
            for program in main whole; do
              stands_alone $program
              env -i CAF_NUM_IMAGES=3 ./$program | grep -x '3 images agree'
            done
            [[ $(ldd whole) != *libgfortran* && $(ldd whole) != *libquadmath* ]]"#,
        );
    }
}

#[test]
fn the_kept_module_is_what_a_compiler_writes() {
    for compiler in compilers() {
        // The first line has the format's number, and a newer compiler also reads the older one.
        User::new().run_with(
            compiler,
            r#""$GFORTRAN" -fcoarray=lib -fsyntax-only "$TREE/include/caf-fortran/opencoarrays.f90"
            diff <(gunzip <opencoarrays.mod | tail -n +2) <(tail -n +2 "$TREE/include/caf-fortran/opencoarrays.mod")"#,
        );
    }
}
