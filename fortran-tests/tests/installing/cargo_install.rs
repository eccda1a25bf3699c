use std::fs;

use crate::{User, has};

/// The second cargo home keeps the clone out of the user's, and shares only the downloads. Optimising would take
/// minutes, and changes nothing that is tested here.
const INSTALL: &str = r#"
    git init --quiet --bare source.git
    git=(git -C "$CHECKOUT" --git-dir "$PWD/source.git" --work-tree . -c user.name=test -c user.email=)
    "${git[@]}" add --all; "${git[@]}" commit --quiet --no-verify --no-gpg-sign --message Snapshot
    mkdir cargo
    for name in registry config.toml; do
      [[ ! -e ${CARGO_HOME:-$HOME/.cargo}/$name ]] || ln -s "${CARGO_HOME:-$HOME/.cargo}/$name" cargo
    done
    export CARGO_HOME=$PWD/cargo CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off
    export CARGO_PROFILE_RELEASE_CODEGEN_UNITS=8 CARGO_TARGET_DIR=$PWD/build
    timeout 1200 cargo install --locked --git "file://$PWD/source.git" --root installed cafrun
    rm -rf source.git cargo build"#;

#[test]
fn cargo_install_gives_commands_that_need_no_checkout() {
    if !has(&["git", "cargo"]) {
        return;
    }
    let user = User::new();
    // The harness's deadline is too short for a build.
    let built = user.shell(INSTALL).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let run = |script: &str| user.run(&format!("export HOME=$PWD PATH=$PWD/installed/bin:$PATH\n{script}"));

    // A parallel build is often the first use.
    run(r#"for each in 1 2 3 4; do caf --prefix >prefix$each & done; wait
        [[ $(cat prefix? | wc -l) == 4 && $(sort -u prefix?) == "$PWD"/installed/lib/caf-runtime/* ]]"#);
    assert_eq!(fs::read_dir(user.path().join("installed/lib/caf-runtime")).unwrap().count(), 1);
    run(r#"heats; links_to heat "$PWD/installed/lib"
        diff <(cd "$(caf --prefix)"; find lib include | sort) <(cd "$TREE"; find lib include | sort)
        caf app/main.f90 -o main; works ./main
        caf -static-libcaf app/main.f90 -o static; stands_alone static; works ./static
        "$(caf --prefix)/lib/caf-mpi/bin/mpiexec" -n 1 printenv LD_LIBRARY_PATH | grep -Fx "$(caf --prefix)/lib/caf-mpi""#);
    if cfg!(target_arch = "x86_64") {
        run("works --profile ./main; test -s caf-profile.html");
    }

    // A file in the folder's place stops even root from writing there.
    run(r#"mv installed/lib kept; touch installed/lib
        heats; links_to heat "$PWD/.local/share/caf-runtime"
        XDG_DATA_HOME=$PWD/heat.f90 refuses 'set XDG_DATA_HOME to a writable folder' caf heat.f90
        rm installed/lib; mv kept installed/lib"#);

    // Another build of the commands replaces these, as in an upgrade.
    run(r#"cp "$TREE"/bin/* installed/bin; links_to main "$PWD/installed/lib"; works ./main"#);
}
