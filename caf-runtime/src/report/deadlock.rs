//! Words what each image waits for.
//!
//! An image describes its wait in one line: the statement, whom it awaits, and the place, separated by tabs. For a
//! collective it gives the team's identity and members instead, since only the whole report shows who is missing.

use std::collections::{BTreeMap, HashSet};

use mpi_core::{Awaited, Rank};

use super::place;
use crate::error::{self, image_number};
use crate::runtime::world;
use crate::{team, termination};

/// As in `image 3` or `images 1-4, 7`.
fn images(mut numbers: Vec<u32>) -> String {
    numbers.sort_unstable();
    numbers.dedup();
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    format!("image{} {}", if numbers.len() == 1 { "" } else { "s" }, runs.collect::<Vec<_>>().join(", "))
}

pub fn describe(awaited: Awaited, trace: &[usize]) -> String {
    let (statement, whom) = match awaited {
        Awaited::Collective(identity, operation) => {
            let team = team::by_identity(identity).unwrap_or_else(team::current);
            let members = team.members().iter().map(|&rank| format!(" {}", image_number(rank))).collect::<String>();
            let of_team = if team.parent.is_some() { format!(" of team {}", team.number) } else { String::new() };
            (format!("{}{of_team}", error::statement_name(operation)), format!("#{identity}{members}"))
        }
        Awaited::Partner(rank) => ("SYNC IMAGES".into(), format!(" for image {}", image_number(rank))),
        Awaited::Signal => ("EVENT WAIT".into(), " for a post".into()),
        Awaited::Lock(Some(rank)) => ("LOCK".into(), format!(" for image {}, which holds it,", image_number(rank))),
        Awaited::Lock(None) | Awaited::DistantLock(..) => ("LOCK".into(), String::new()),
        Awaited::End => return String::from("\t\t"),
    };
    format!("{statement}\t{whom}\t{}", place::of(trace).replace(['\t', '\n'], " "))
}

fn fields(description: &str) -> [&str; 3] {
    let mut fields = description.splitn(3, '\t');
    std::array::from_fn(|_| fields.next().unwrap_or_default())
}

/// The rest of a sentence about an image. `is_missing` says whether an image is absent from the collective with this key.
pub fn sentence(description: &str, is_missing: impl Fn(&str, u32) -> bool) -> String {
    let [statement, whom, place] = fields(description);
    let whom = whom.strip_prefix('#').map_or(whom.to_owned(), |members| {
        let missing: Vec<_> =
            members.split(' ').skip(1).flat_map(str::parse).filter(|&image| is_missing(whom, image)).collect();
        if missing.is_empty() { String::new() } else { format!(" for {}", images(missing)) }
    });
    if statement.is_empty() { "ended".into() } else { format!("waiting in {statement}{whom}{place}") }
}

pub fn report(waits: &[(Rank, String)]) {
    let present: HashSet<_> = waits.iter().map(|(rank, text)| (fields(text)[1], image_number(*rank))).collect();
    let mut by_description = BTreeMap::<&str, Vec<u32>>::new();
    waits.iter().for_each(|(rank, text)| by_description.entry(text).or_default().push(image_number(*rank)));
    let mut groups: Vec<_> = by_description.into_iter().collect();
    groups.sort_by_key(|(_, images)| images[0]);
    let line = |(text, numbers)| {
        format!("\n  {}: {}", images(numbers), sentence(text, |key, image| !present.contains(&(key, image))))
    };
    termination::print_line(&[
        b"caf: deadlock: no image can proceed",
        groups.into_iter().map(line).collect::<String>().as_bytes(),
    ]);
    world().begin_abort(1);
}
