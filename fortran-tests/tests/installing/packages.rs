use crate::{User, has};

#[test]
fn make_install_stays_within_destdir() {
    User::new().run(
        r#"make -C "$CHECKOUT" install DESTDIR="$PWD/it's \"staged\"" PREFIX='/opt/c a f' SUDO_USER=
        [[ $(ls "it's \"staged\"") == opt && ! -e '/opt/c a f' ]]
        if grep -rlF -e '"staged"' -e '/opt/c a f' "it's \"staged\""; then false; fi
        PATH="$PWD/it's \"staged\"/opt/c a f/bin:$PATH"
        heats; links_to heat '/opt/c a f/lib'"#,
    );
}

/// The second install replaces the first.
#[test]
fn make_install_reads_paths_as_a_shell_would() {
    User::new().run(
        r#"install() { make -C "$CHECKOUT" install HOME="$PWD" CARGO="env HOME='$HOME' cargo" SUDO_USER= "$@"; }
        install 'PREFIX=~/a  ~b'; rm 'a  ~b/bin/caf'
        install 'DESTDIR=~' 'PREFIX=a  ~b'
        PATH="$PWD/a  ~b/bin:$PATH"; heats; links_to heat "$PWD/a  ~b/lib""#,
    );
}

#[test]
fn the_tarball_works_after_it_is_moved() {
    User::new().run(
        r#"written=$(make -s -C "$CHECKOUT" tarball | sed -n 's/^Wrote //p')
        (cd "$CHECKOUT"; cat "$written") | tar -xz
        mv caf-runtime-*-linux moved; PATH=$PWD/moved/bin:$PATH
        cp moved/share/doc/caf-runtime/examples/heat.f90 .
        heats; links_to heat "$PWD/moved/lib"
        caf app/main.f90; works ./a.out"#,
    );
}

/// Installing it would change the machine, so apt only says what it would do, and the files are unpacked.
#[test]
fn the_deb_can_be_installed_and_works() {
    if !has(&["dpkg-deb", "dpkg-shlibdeps", "apt-get"]) {
        return;
    }
    let outcome = User::new().run(
        r#"written=$(make -s -C "$CHECKOUT" deb | sed -n 's/^Wrote //p')
        (cd "$CHECKOUT"; cat "$written") >caf.deb
        apt-get install --simulate --reinstall --no-install-recommends ./caf.deb | grep '^Inst caf-runtime'
        dpkg-deb --field caf.deb Depends
        dpkg-deb --extract caf.deb root; PATH=$PWD/root/usr/bin:$PATH
        heats; links_to heat "$PWD/root/usr/lib"
        caf app/main.f90; works ./a.out"#,
    );
    for package in ["libc6 (>=", "libgcc-s1", "gfortran (>="] {
        outcome.expect(outcome.output.contains(package), package);
    }
}
