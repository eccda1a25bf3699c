//! Manual pages, in the `man` macros.

use super::Manual;

pub fn write(manual: &Manual) -> String {
    let Manual { command, summary, usage, .. } = manual;
    let mut page = format!(".TH {} 1 \"\" \"caf-runtime {}\"\n", command.to_uppercase(), env!("CARGO_PKG_VERSION"));
    page += &format!(".SH NAME\n{command} \\- {}\n", escape(summary.trim_end_matches('.')));
    page += &format!(".SH SYNOPSIS\n{}\n.SH OPTIONS\n", escape(usage));
    for option in &manual.options {
        page += &format!(".TP\n\\fB{}\\fR\n{}\n", escape(&option.heading()), escape(option.help));
    }
    if !manual.notes.is_empty() {
        let notes: Vec<_> = manual.notes.iter().map(|note| escape(note)).collect();
        page += &format!(".SH NOTES\n{}\n", notes.join("\n.PP\n"));
    }
    let others = ["caf", "cafrun", "gfortran"].iter().filter(|other| *other != command);
    let others: Vec<_> = others.map(|other| format!(".BR {other} (1)")).collect();
    page + &format!(".SH SEE ALSO\n{}\n", others.join(",\n"))
}

/// Keeps hyphens and quotes as a shell needs them, and a leading dot from starting a request.
fn escape(text: &str) -> String {
    let text = text.replace('\\', r"\e").replace('-', r"\-").replace('\'', r"\(aq");
    if text.starts_with('.') { format!(r"\&{text}") } else { text }
}
