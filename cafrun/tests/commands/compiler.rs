use crate::support::*;
use std::process::Command;

const CAF: &str = env!("CARGO_BIN_EXE_caf");
const FLAGS: &str = "-fcoarray=lib -g -fno-backtrace -fno-crossjumping -fno-tree-tail-merge";

/// Runs `caf` over a compiler that has this version and prints its arguments.
fn caf(version: &str, words: &str) -> (i32, String, String) {
    let directory = tempfile::tempdir().unwrap();
    let script = format!(r#"if [ "$1" = -dumpversion ]; then echo {version}; else echo "$@"; fi"#);
    std::fs::write(directory.path().join("fc"), script).unwrap();
    run(Command::new(CAF).current_dir(&directory).env("CAF_FC", "sh fc").args(words.split_whitespace()))
}

#[test]
fn only_a_link_gets_link_flags() {
    for words in
        ["-c a.f90", "a.F90 -E", "-S a.f90", "-fsyntax-only a.f90", "-M a.F90", "-v", "-dumpversion", "-I x -v"]
    {
        assert_eq!(caf("14", words), outcome(0, &format!("{FLAGS} {words}\n"), ""));
    }
    for words in ["a.o -o a", "-w -s a.f90", "-MD a.F90", "-x f95 -", "a.o -Xlinker -E", "-lmain"] {
        let line = caf("15.2.0", words).1;
        let end = format!("/lib {words} -lcaf_runtime -Wl,--defsym=caf_gfortran_major=15 -Wl,--wrap=memcpy\n");
        assert!(line.ends_with(&end), "{line}");
    }
    for (version, words) in [("14", "a.o"), ("16", "-fsanitize=address a.o")] {
        assert!(caf(version, words).1.ends_with(&format!("caf_gfortran_major={version}\n")));
    }
}

#[test]
fn only_c_sources_get_no_fortran_flags() {
    assert_eq!(caf("14", "-E a.c -o a.i").1, "-E a.c -o a.i\n");
    for words in ["-c a.c b.f90", "-c -x f95 a.c"] {
        assert!(caf("14", words).1.starts_with("-fcoarray=lib"), "{words}");
    }
}

#[test]
fn inquiries_compile_nothing() {
    assert_eq!(caf("12", "--show -c it's.f90").1, format!("sh fc {FLAGS} -c 'it'\\''s.f90'\n"));
    assert!(caf("12", "-s").1.contains("-lcaf_runtime"));
    assert_eq!(caf("12", "--wraps").1, "sh fc\n");
    assert_eq!(caf("12", "--version").1, format!("caf (caf-runtime) {}\n--version\n", env!("CARGO_PKG_VERSION")));
    assert!(caf("12", "--help").1.contains("CAF_FC"));
}

#[test]
fn an_unusable_compiler_gets_one_line() {
    let error = "caf: \"sh fc\" is version 10, which is too old: set CAF_FC to gfortran 11 or later\n";
    assert_eq!(caf("10.2.1", "-c a.f90"), outcome(1, "", error));
    let error = "caf: cannot run \"absent\": No such file or directory (install gfortran, or set CAF_FC)\n";
    assert_eq!(run(Command::new(CAF).env("CAF_FC", "absent").arg("a.f90")), outcome(1, "", error));
}

#[test]
fn a_moved_tree_links_its_own_library() {
    let directory = tempfile::tempdir().unwrap();
    let script = r#"set -e
        mkdir -p 'a, b/bin' 'a, b/lib'; cp "$CAF" 'a, b/bin'; ln -s 'a, b/bin/caf' link
        echo 'extern char caf_gfortran_major[] __attribute__((weak));
              long major(void) { return (long)caf_gfortran_major; }' > library.c
        cc -shared -fPIC library.c -o 'a, b/lib/libcaf_runtime.so'
        printf '%s\n' '#include <stdio.h>' 'long major(void); int main(void) { printf("%ld\n", major()); }' > main.c
        cc -c main.c; ./link main.o
        env -u LD_LIBRARY_PATH ./a.out; gfortran -dumpversion | cut -d. -f1"#;
    let (status, output, error) = run(shell(script).current_dir(&directory).env("CAF", CAF).env_remove("CAF_FC"));
    assert_eq!(status, 0, "{error}");
    let (linked, compiler) = output.trim().split_once('\n').unwrap();
    assert_eq!(linked, compiler);
}
