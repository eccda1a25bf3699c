use crate::{User, has};

#[test]
fn the_manual_pages_have_every_option_of_the_help() {
    if !has(&["man"]) {
        return;
    }
    for command in ["caf", "cafrun"] {
        let user = User::new();
        let help = user.run(&format!("{command} --help")).output;
        let script =
            format!(r#"MANWIDTH=200 man --warnings -M "$TREE/share/man" {command} 2>warnings; ! grep . warnings"#);
        let page = user.run(&script).output;
        let lines: Vec<_> = help.lines().filter(|line| line.starts_with("  ")).collect();
        assert!(lines.len() > 20);
        lines.iter().for_each(|line| assert!(page.contains(line.trim()), "{line:?} is not in\n{page}"));
    }
}

/// A line that has been typed, and how its last word is completed.
const CASES: [(&str, &str); 5] = [
    ("cafrun --surv", "--survive-failures"),
    ("cafrun --launcher sl", "slurm"),
    ("cafrun -wdir ap", "app"),
    ("caf -static-libc", "-static-libcaf"),
    ("caf -coarray=dis", "distributed"),
];

/// The script has the typed line in `LINE`, and prints what is offered.
fn completes(script: &str) {
    let user = User::new();
    for (line, completion) in CASES {
        let outcome = crate::succeed(user.shell(script).env("LINE", line).env("HOME", user.path()));
        outcome.expect(outcome.output.contains(completion), completion);
    }
}

#[test]
fn bash_completes_options_and_values() {
    completes(
        r#"read -ra COMP_WORDS <<<"${LINE/=/ = }"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); command=${COMP_WORDS[0]}
        source "$TREE/share/bash-completion/completions/$command"; complete -p "$command" | grep -e "-F _$command" >&2
        "_$command" "$command" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true; echo "${COMPREPLY[@]}""#,
    );
}

#[test]
fn fish_completes_options_and_values() {
    if has(&["fish"]) {
        completes(
            r#"fish --no-config -c 'set fish_complete_path $TREE/share/fish/vendor_completions.d; complete -C $LINE'"#,
        );
    }
}

/// Zsh completes only on a terminal. The line is typed with a tab, and then turned into an `echo`.
#[test]
fn zsh_completes_options_and_values() {
    if has(&["zsh"]) {
        completes(
            r#"echo 'fpath=($TREE/share/zsh/site-functions $fpath); autoload compinit; compinit -u; bindkey -e; PS1=ready' >.zshrc
            zsh -f -c 'zmodload zsh/zpty; zpty shell zsh -d -i; zpty -r shell text "*ready*"
              zpty -w shell $LINE$'\''\t\001echo \005 end$((6*7))'\''; zpty -r shell text "*end42*"; print -r -- $text'"#,
        );
    }
}
