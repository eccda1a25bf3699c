//! Set-ups that cannot work, and must say why.

use crate::User;

#[test]
fn a_path_that_the_loader_would_split_is_refused() {
    User::new().run(
        r#"cp -a "$TREE" a:b
        refuses "at ':'" a:b/bin/caf heat.f90
        refuses "at ':'" a:b/bin/cafrun --mpi-library true
        a:b/bin/caf -static-libcaf app/main.f90; works ./a.out
        mv a:b 'a;b'; refuses "at ';'" 'a;b/bin/cafrun' --mpi-library true
        mv 'a;b' 'a b'; refuses "at ' '" 'a b/bin/cafrun' --profile true"#,
    );
}

#[test]
fn a_bin_that_leads_out_of_the_tree_is_refused() {
    User::new().run(
        r#"mkdir tree dotfiles; ln -s ../dotfiles tree/bin
        refuses 'tree/bin is a link' make -C "$CHECKOUT" install PREFIX="$PWD/tree" SUDO_USER=
        [[ $(ls tree) == bin && -z $(ls dotfiles) ]]"#,
    );
}

#[test]
fn a_fully_static_link_is_refused() {
    User::new().run("refuses 'use -static-libcaf' caf -static heat.f90; caf -static -c heat.f90");
}

#[test]
fn caf_under_the_name_gfortran_needs_the_real_one() {
    User::new().run(
        r#"real=$(command -v gfortran); mkdir links; ln -s "$TREE/bin/caf" links/gfortran; PATH=$PWD/links:$PATH
        refuses 'leads back to caf' gfortran app/main.f90
        refuses 'leads back to caf' caf app/main.f90
        CAF_FC=$real gfortran app/main.f90; works ./a.out"#,
    );
}

#[test]
fn a_broken_wrapper_is_quoted() {
    User::new().run(
        r#"echo 'echo no compiler was found >&2; exit 1' >wrapper
        CAF_FC='sh wrapper' refuses '(no compiler was found)' caf heat.f90"#,
    );
}
