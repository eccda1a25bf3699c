use std::collections::BTreeSet;

use fortran_tests::{Compiler, compilers};

use crate::{User, has, oldest_and_newest};

/// The words of a command that change the program, leaving out paths.
fn flags(text: &str) -> BTreeSet<&str> {
    let is_flag = |word: &&str| ["-f", "-g", "-Wl,--"].iter().any(|start| word.starts_with(start));
    text.split_whitespace().filter(is_flag).filter(|word| !word.starts_with("-Wl,--dependency-file=")).collect()
}

#[track_caller]
fn assert_flags_of_caf(user: &User, compiler: &Compiler, command: &str) {
    let shown = user.run_with(compiler, r#"CAF_FC=$GFORTRAN caf --show main.f90"#).output;
    assert!(flags(&shown).contains("-fcoarray=lib"), "{shown}");
    assert_eq!(flags(command), flags(&shown), "{}", compiler.command);
}

#[test]
fn pkg_config_gives_each_compiler_the_flags_of_caf() {
    if !has(&["pkg-config"]) {
        return;
    }
    for compiler in compilers() {
        let user = User::new();
        let script = r#"
            mkdir 'a tree'; cp -a "$TREE/lib" "$TREE/include" 'a tree'
            export PKG_CONFIG_PATH="$PWD/a tree/lib/pkgconfig"
            for name in caf-runtime "caf-runtime-gfortran$MAJOR"; do
              make -B FC="$GFORTRAN" FFLAGS="$(pkg-config --cflags $name)" LDLIBS="$(pkg-config --libs $name)" >&2
              links_to main 'a tree' >&2; works ./main >&2
            done
            pkg-config --cflags --libs "$name""#;
        assert_flags_of_caf(&user, compiler, &user.run_with(compiler, script).output);
    }
}

#[test]
fn cmake_gives_each_compiler_the_flags_of_caf() {
    if !has(&["cmake"]) {
        return;
    }
    let own_name = oldest_and_newest().map(|compiler| (compiler, "caf-runtime"));
    for (compiler, package) in compilers().iter().map(|compiler| (compiler, "OpenCoarrays")).chain(own_name) {
        let user = User::new();
        let script = format!(
            r#"mkdir 'a tree'; cp -a "$TREE/lib" "$TREE/include" 'a tree'
            {{ FC=$GFORTRAN cmake -G 'Unix Makefiles' -B build -DPACKAGE={package} -DCMAKE_PREFIX_PATH="$PWD/a tree"
              cmake --build build
              links_to build/shared 'a tree'; works build/shared
              stands_alone build/static; works build/static
            }} >&2
            cat build/CMakeFiles/shared.dir/{{flags.make,link.txt}}"#
        );
        assert_flags_of_caf(&user, compiler, &user.run_with(compiler, &script).output);
    }
}

#[test]
fn cmake_answers_requests_for_versions() {
    if !has(&["cmake"]) {
        return;
    }
    let ours = env!("CARGO_PKG_VERSION");
    for (package, request, is_found) in [
        ("caf-runtime", format!("{ours} EXACT"), true),
        ("caf-runtime", format!("0.0.1...{ours}"), true),
        ("caf-runtime", format!("0.0.1...<{ours}"), false),
        ("caf-runtime", "0.0.1...0.0.2".into(), false),
        ("caf-runtime", "99".into(), false),
        ("OpenCoarrays", "2.9.2 EXACT".into(), true),
        ("OpenCoarrays", "3".into(), false),
    ] {
        let outcome = User::new().run(&format!(
            r#"printf '%s\n' 'cmake_minimum_required(VERSION 3.19)' 'project(a NONE)' \
              'find_package({package} {request} QUIET NO_DEFAULT_PATH PATHS $ENV{{TREE}})' \
              'message(STATUS "found ${{{package}_FOUND}}")' >CMakeLists.txt
            cmake -B build"#
        ));
        let answer = format!("found {}", u8::from(is_found));
        outcome.expect(outcome.output.contains(&answer), &answer);
    }
}

#[test]
fn cmake_leaves_memcpy_to_the_sanitizer_of_a_target() {
    for compiler in compilers().iter().filter(|compiler| compiler.version >= 15 && has(&["cmake"])) {
        User::new().run_with(
            compiler,
            r#"printf '%s\n' 'find_package(OpenCoarrays REQUIRED)' \
              'target_compile_options(static PRIVATE -fsanitize=address,undefined)' >>CMakeLists.txt
            FC=$GFORTRAN cmake -G 'Unix Makefiles' -B build -DPACKAGE=caf-runtime -DCMAKE_PREFIX_PATH="$TREE"
            [[ $(grep -l wrap=memcpy build/CMakeFiles/*.dir/link.txt) == build/CMakeFiles/shared.dir/link.txt ]]"#,
        );
    }
}

#[test]
fn caf_is_the_compiler_for_make() {
    for compiler in compilers() {
        User::new().run_with(compiler, r#"CAF_FC=$GFORTRAN make FC=caf FFLAGS='-O2 -std=f2018'; works ./main"#);
    }
}

#[test]
fn caf_is_the_compiler_for_cmake() {
    for compiler in oldest_and_newest().filter(|_| has(&["cmake"])) {
        User::new().run_with(
            compiler,
            r#"export CAF_FC=$GFORTRAN
            FC=caf cmake -B build -DCMAKE_BUILD_TYPE=Release &>log
            grep "identification is GNU $MAJOR" log; if grep warning log; then false; fi
            cmake --build build; works build/shared"#,
        );
    }
}

#[test]
fn caf_is_the_compiler_for_fpm() {
    for compiler in oldest_and_newest().filter(|_| has(&["fpm"])) {
        User::new().run_with(
            compiler,
            r#"export CAF_FC=$GFORTRAN
            FPM_FC=caf fpm run --runner 'cafrun -n 3' | grep -x '3 images agree'
            fpm run --compiler caf --profile release --runner 'cafrun -n 3' | grep -x '3 images agree'"#,
        );
    }
}
