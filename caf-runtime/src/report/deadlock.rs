//! Words what each image waits for.

use std::collections::{BTreeMap, HashSet};

use mpi_core::wire::{Reader, Writer};
use mpi_core::{Awaited, Rank, State};

use super::place;
use crate::error::{self, image_number};
use crate::runtime::world;
use crate::{lock, team, termination};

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

/// What one thread waits in.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wait {
    /// With whom it awaits, unless that is a team. Empty at the end of the program.
    statement: String,
    place: String,
    /// For a collective. Only the whole report shows which members are missing.
    team: usize,
    members: Vec<u32>,
}

pub fn describe(awaited: Awaited, trace: &[usize]) -> Vec<u8> {
    let mut wait = Wait { place: place::of(trace), ..Wait::default() };
    wait.statement = match awaited {
        Awaited::Collective(identity, operation) => {
            let team = team::by_identity(identity).unwrap_or_else(team::current);
            (wait.team, wait.members) = (identity as usize, team.members().iter().copied().map(image_number).collect());
            let of_team = if team.parent.is_some() { format!(" of team {}", team.number) } else { String::new() };
            format!("{}{of_team}", error::statement_name(operation))
        }
        Awaited::Partner(rank) => format!("SYNC IMAGES for image {}", image_number(rank)),
        Awaited::Signal => "EVENT WAIT for a post".into(),
        Awaited::Lock(Some(rank)) => format!("{} for image {}, which holds it,", lock::awaited(), image_number(rank)),
        Awaited::Lock(None) | Awaited::DistantLock(..) => lock::awaited().into(),
        Awaited::End => return Wait::default().encode(),
    };
    wait.encode()
}

impl Wait {
    fn encode(&self) -> Vec<u8> {
        let mut writer = Writer::default();
        [&self.statement, &self.place].into_iter().for_each(|text| writer.bytes(text.as_bytes()));
        writer.words([self.team, self.members.len()]);
        self.members.iter().for_each(|&image| writer.words([image as usize]));
        writer.into_bytes()
    }

    pub fn decode(description: &[u8]) -> Self {
        let mut reader = Reader::new(description);
        let [statement, place] = [(); 2].map(|()| String::from_utf8_lossy(reader.bytes()).into_owned());
        let [team, count] = reader.words();
        Self { statement, place, team, members: (0..count).map(|_| reader.words::<1>()[0] as u32).collect() }
    }

    /// The rest of a sentence about an image. `is_missing` tells whether a member is absent from the collective.
    pub fn sentence(&self, is_missing: impl Fn(u32) -> bool) -> String {
        let Self { statement, place, members, .. } = self;
        let missing: Vec<_> = members.iter().copied().filter(|&image| is_missing(image)).collect();
        let whom = if missing.is_empty() { String::new() } else { format!(" for {}", images(missing)) };
        if statement.is_empty() { "ended".into() } else { format!("waiting in {statement}{whom}{place}") }
    }
}

pub fn report(descriptions: &[(Rank, Vec<u8>)]) {
    let (mut by_wait, mut present) = (BTreeMap::<Wait, Vec<u32>>::new(), HashSet::new());
    let has_failed = |rank: Rank| world().state(rank) == State::Failed;
    for (rank, description) in descriptions.iter().filter(|(rank, _)| !has_failed(*rank)) {
        let (wait, image) = (Wait::decode(description), image_number(*rank));
        present.extend((!wait.members.is_empty()).then_some((wait.team, image)));
        by_wait.entry(wait).or_default().push(image);
    }
    let mut groups: Vec<_> = by_wait.into_iter().collect();
    groups.sort_by_key(|(_, images)| images[0]);
    let failed: Vec<_> = world().ranks().filter(|&rank| has_failed(rank)).map(image_number).collect();
    let line = |(wait, numbers): (Wait, _)| {
        let is_missing = |image| !present.contains(&(wait.team, image)) && failed.binary_search(&image).is_err();
        format!("\n  {}: {}", images(numbers), wait.sentence(is_missing))
    };
    let lines: String = groups.into_iter().map(line).collect();
    let last = if failed.is_empty() { String::new() } else { format!("\n  {}: failed", images(failed)) };
    termination::print_line(&[b"caf: deadlock: no image can proceed", lines.as_bytes(), last.as_bytes()]);
    world().begin_abort(1);
}
