//! Finds out which processes share a host. Each says where it is, and rank 0 publishes the map, so that the launcher's
//! work grows only with the number of processes.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::{env, fs, io};

use super::Launcher;
use crate::host::random;
use crate::placement::Placement;
use crate::{Rank, settings};

const VALUE_BYTES: usize = 900;

pub struct Census {
    pub placement: Placement,
    pub secret: u64,
    pub seed: u64,
    /// Whether all processes can reach each other through the loopback interface.
    pub shares_loopback: bool,
}

/// The name by which the user knows this host.
pub fn host_name() -> String {
    let given = ["CAF_HOST", "SLURMD_NODENAME"].into_iter().find_map(|name| env::var(name).ok());
    given.unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into_owned())
}

/// Keys for this machine and for its network stack.
pub fn machine_and_stack() -> io::Result<(u64, u64)> {
    let mut hasher = DefaultHasher::new();
    fs::read("/proc/sys/kernel/random/boot_id")?.hash(&mut hasher);
    let machine = hasher.finish();
    fs::read_link("/proc/self/ns/net").ok().hash(&mut hasher);
    Ok((machine, hasher.finish()))
}

/// Three keys: those two, and one for the processes that may share memory with this one.
fn whereabouts(rank: Rank) -> io::Result<String> {
    let ((machine, stack), mut hasher) = (machine_and_stack()?, DefaultHasher::new());
    (stack, host_name(), (settings::TRANSPORT.get()? == "fabric").then_some(rank)).hash(&mut hasher);
    Ok(format!("{machine:x}.{stack:x}.{:x}", hasher.finish()))
}

/// Numbers separated by dots: the secret, the seed and the count of network stacks, and then for each run of ranks its
/// host, its length and its machine.
fn draw_map(launcher: &dyn Launcher, prefix: &str, size: usize) -> io::Result<String> {
    let (mut numbers, mut runs) = (<[HashMap<String, u64>; 3]>::default(), Vec::<[u64; 3]>::new());
    for rank in (0..size as u32).map(Rank) {
        let place = launcher.get(rank, &format!("{prefix}-place-{}", rank.0))?;
        let mut keys = place.split('.');
        let [machine, _, host] = numbers.each_mut().map(|known| {
            let next = known.len() as u64;
            *known.entry(keys.next().unwrap_or_default().into()).or_insert(next)
        });
        match runs.last_mut() {
            Some([last, length, _]) if *last == host => *length += 1,
            _ => runs.push([host, 1, machine]),
        }
    }
    let header = [random(), random() | 1, numbers[1].len() as u64];
    Ok(header.iter().chain(runs.as_flattened()).map(|number| format!("{number:x}")).collect::<Vec<_>>().join("."))
}

pub fn take(launcher: &dyn Launcher, prefix: &str, rank: Rank, size: usize) -> io::Result<Census> {
    launcher.put(&format!("{prefix}-place-{}", rank.0), &whereabouts(rank)?)?;
    launcher.barrier()?;
    let key = |part: usize| format!("{prefix}-map-{part}");
    if rank == Rank(0) {
        let map = draw_map(launcher, prefix, size)? + "!";
        for (part, text) in map.as_bytes().chunks(VALUE_BYTES).enumerate() {
            launcher.put(&key(part), &String::from_utf8_lossy(text))?;
        }
    }
    launcher.barrier()?;
    let mut map = String::new();
    while !map.ends_with('!') {
        map += &launcher.get(Rank(0), &key(map.len() / VALUE_BYTES))?;
    }
    read_map(&map[..map.len() - 1], rank).ok_or_else(|| io::Error::other("the launcher has garbled the map of hosts"))
}

fn read_map(map: &str, rank: Rank) -> Option<Census> {
    let numbers: Vec<u64> = map.split('.').map(|number| u64::from_str_radix(number, 16).ok()).collect::<Option<_>>()?;
    let (&[secret, seed, stacks], runs) = numbers.as_chunks().0.split_first()?;
    let by_rank = || runs.iter().flat_map(|&[host, length, machine]| (0..length).map(move |_| (host as u32, machine)));
    let own_machine = by_rank().nth(rank.index())?.1;
    let on_this_machine = by_rank().filter(|&(_, machine)| machine == own_machine).count();
    let placement = Placement::new(rank, by_rank().map(|(host, _)| host).collect(), on_this_machine);
    Some(Census { placement, secret, seed, shares_loopback: stacks == 1 })
}
