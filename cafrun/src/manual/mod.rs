//! A command's description, from which its help, its manual page and its shell completions are all written.

mod completion;
mod page;

use std::ffi::OsStr;

/// The option that prints a [`Form`].
pub const OPTION: &str = "--generate";
pub const FORMS: &str = "man|bash|zsh|fish";
pub const OPTION_HELP: &str = "Print the manual page, or a shell's completions.";

pub struct Manual {
    pub command: &'static str,
    pub summary: &'static str,
    pub usage: &'static str,
    pub options: Vec<Described>,
    /// Paragraphs that follow the options.
    pub notes: &'static [&'static str],
    /// Whether the first operand is a program to run, rather than a file to read.
    pub runs_a_program: bool,
}

#[derive(Clone, Copy)]
pub struct Described {
    pub names: &'static [&'static str],
    /// Its name, or its choices separated by `|`. It is the next word, unless the option's name ends with `=`.
    pub value: Option<&'static str>,
    pub help: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Help,
    Page,
    Bash,
    Zsh,
    Fish,
}

impl Form {
    /// The error completes a sentence that starts with the option.
    pub fn named(name: &OsStr) -> Result<Self, String> {
        let mut forms = FORMS.split('|').zip([Self::Page, Self::Bash, Self::Zsh, Self::Fish]);
        let found = forms.find_map(|(known, form)| (name == known).then_some(form));
        found.ok_or_else(|| format!("takes man, bash, zsh or fish, not {name:?}"))
    }
}

impl Manual {
    pub fn write(&self, form: Form) -> String {
        match form {
            Form::Help => self.help(),
            Form::Page => page::write(self),
            Form::Bash => completion::bash(self),
            Form::Zsh => completion::zsh(self),
            Form::Fish => completion::fish(self),
        }
    }

    fn help(&self) -> String {
        let mut text = format!("{}\n\nUsage: {}\n\nOptions:\n", self.summary, self.usage);
        for option in &self.options {
            text += &format!("  {}\n        {}\n", option.heading(), option.help);
        }
        text.extend(self.notes.iter().map(|note| format!("\n{note}\n")));
        text
    }
}

impl Described {
    fn heading(&self) -> String {
        let names = self.names.join(", ");
        match self.value {
            Some(value) if names.ends_with('=') => names + value,
            Some(value) => format!("{names} {value}"),
            None => names,
        }
    }
}
