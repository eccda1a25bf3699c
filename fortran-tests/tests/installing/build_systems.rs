use std::collections::BTreeSet;

use fortran_tests::{Compiler, compilers};

use crate::{User, has, oldest_and_newest};

/// The words of a command that change the program, leaving out paths.
fn flags(text: &str) -> BTreeSet<&str> {
    text.split_whitespace().filter(|word| ["-f", "-g", "-Wl,--"].iter().any(|start| word.starts_with(start))).collect()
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
