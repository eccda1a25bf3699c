//! Completions for bash, zsh and fish.

use super::{Described, Manual};
use crate::shell;

/// What a shell can offer for an option's value.
enum Offer {
    Files,
    Directories,
    Commands,
    /// Separated by spaces.
    Words(String),
    Nothing,
}

impl Described {
    fn offer(&self) -> Option<Offer> {
        Some(match self.value? {
            "FILE" => Offer::Files,
            "DIRECTORY" => Offer::Directories,
            "COMMAND" => Offer::Commands,
            choices if choices.contains('|') => Offer::Words(choices.replace('|', " ")),
            _ => Offer::Nothing,
        })
    }
}

impl Manual {
    fn names(&self) -> impl Iterator<Item = (&'static str, &Described)> {
        self.options.iter().flat_map(|option| option.names.iter().map(move |name| (*name, option)))
    }
}

fn quote(text: &str) -> String {
    String::from_utf8_lossy(&shell::join([text])).into_owned()
}

pub fn bash(manual: &Manual) -> String {
    let mut cases = String::new();
    for option in &manual.options {
        let action = match option.offer() {
            Some(Offer::Files) => "return".into(),
            Some(Offer::Directories) => "compopt -o filenames +o default 2>/dev/null; offer=(-d)".into(),
            Some(Offer::Commands) => "offer=(-c)".into(),
            Some(Offer::Words(words)) => format!("offer=(-W {})", quote(&words)),
            Some(Offer::Nothing) => "compopt +o default 2>/dev/null; return".into(),
            None => continue,
        };
        cases += &format!("    {}) {action} ;;\n", option.names.join(" | "));
    }
    let names = quote(&manual.names().map(|(name, _)| name).collect::<Vec<_>>().join(" "));
    let command = manual.command;
    format!(
        r#"_{command}() {{
  local word=$2 before=$3 offer
  # Bash makes a word of each equals sign.
  if [[ ${{COMP_WORDS[COMP_CWORD]}} == = ]]; then
    word='' before+==
  elif [[ $before == = ]]; then
    before=${{COMP_WORDS[COMP_CWORD - 2]}}=
  fi
  case $before in
{cases}    *) [[ $word == -* ]] || return 0; offer=(-W {names}) ;;
  esac
  mapfile -t COMPREPLY < <(compgen "${{offer[@]}}" -- "$word")
  [[ ${{COMPREPLY[0]}} != *= ]] || compopt -o nospace 2>/dev/null
}}
complete -o default -F _{command} {command}
"#
    )
}

pub fn zsh(manual: &Manual) -> String {
    let mut text = format!("#compdef {}\n_arguments \\\n", manual.command);
    for (name, option) in manual.names() {
        let action = option.offer().map(|offer| match offer {
            Offer::Files => "_files".into(),
            Offer::Directories => "_files -/".into(),
            Offer::Commands => "_command_names -e".into(),
            Offer::Words(words) => format!("({words})"),
            Offer::Nothing => " ".into(),
        });
        let words = option.value.into_iter().flat_map(|value| value.split(' '));
        let values = words.zip(action.iter().cycle());
        let values: String = values.map(|(value, action)| format!(":{}:{action}", value.replace(':', r"\:"))).collect();
        let attached = if name.ends_with('=') { "-" } else { "" };
        let help = option.help.replace('[', r"\[").replace(']', r"\]");
        text += &format!("  {} \\\n", quote(&format!("*{name}{attached}[{help}]{values}")));
    }
    text + if manual.runs_a_program { "  '(-)*::command:_normal'\n" } else { "  '*:file:_files'\n" }
}

pub fn fish(manual: &Manual) -> String {
    let line = |(name, option): (&str, &Described)| {
        let name = name.trim_end_matches('=');
        let name = name.strip_prefix("--").map_or_else(|| format!("-o {}", &name[1..]), |long| format!("-l {long}"));
        let value = match option.offer() {
            Some(Offer::Files) => " -r -F".into(),
            Some(Offer::Directories) => " -x -a '(__fish_complete_directories)'".into(),
            Some(Offer::Commands) => " -x -a '(__fish_complete_command)'".into(),
            Some(Offer::Words(words)) => format!(" -x -a {}", quote(&words)),
            Some(Offer::Nothing) => " -x".into(),
            None => String::new(),
        };
        format!("complete -c {} {name}{value} -d {}\n", manual.command, quote(option.help))
    };
    manual.names().map(line).collect()
}
