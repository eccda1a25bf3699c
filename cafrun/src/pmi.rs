//! The PMI-1 server: a job-wide key-value store and a barrier.

use crate::{Job, Rank};
use mpi_core::pmi_line::field;
use std::collections::BTreeMap;

/// Well above a request with the longest key and value that `get_maxes` allows.
const MAX_LINE: usize = 65_536;
const MAX_VALUE: usize = 1024;

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    Reply(Rank, String),
    Abort(Rank, i32),
    /// The request cannot be answered, so its sender would wait for ever.
    Unsupported(Rank, String),
}

pub struct Server {
    clients: Vec<Client>,
    store: BTreeMap<String, String>,
    in_barrier: usize,
}

#[derive(Default)]
struct Client {
    set: usize,
    /// Requests not yet served. Those that follow a `barrier_in` wait here for the barrier.
    input: Vec<u8>,
    in_barrier: bool,
}

impl Server {
    pub fn new(job: &Job) -> Self {
        let mapping = process_mapping(&job.host_of_each_rank());
        let store = mapping.map(|mapping| ("PMI_process_mapping".into(), mapping)).into_iter().collect();
        let clients = job.set_of_each_rank().map(|set| Client { set, ..Client::default() }).collect();
        Self { clients, store, in_barrier: 0 }
    }

    pub fn barrier_is_awaited(&self) -> bool {
        self.in_barrier > 0
    }

    pub fn is_in_barrier(&self, rank: Rank) -> bool {
        self.clients[rank].in_barrier
    }

    pub fn receive(&mut self, rank: Rank, bytes: &[u8]) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        self.clients[rank].input.extend_from_slice(bytes);
        self.serve(rank, &mut outcomes);
        while self.in_barrier == self.clients.len() {
            self.in_barrier = 0;
            for rank in 0..self.clients.len() {
                self.clients[rank].in_barrier = false;
                outcomes.push(Outcome::Reply(rank, "cmd=barrier_out\n".into()));
                self.serve(rank, &mut outcomes);
            }
        }
        outcomes
    }

    fn serve(&mut self, rank: Rank, outcomes: &mut Vec<Outcome>) {
        let mut input = std::mem::take(&mut self.clients[rank].input);
        let mut replies = String::new();
        let mut served = 0;
        for line in input.split_inclusive(|&byte| byte == b'\n') {
            if self.is_in_barrier(rank) || (!line.ends_with(b"\n") && line.len() <= MAX_LINE) {
                break;
            }
            served += line.len();
            match self.answer(rank, &String::from_utf8_lossy(line)) {
                Ok(reply) => replies += &reply,
                Err(outcome) => outcomes.push(outcome),
            }
        }
        input.drain(..served);
        self.clients[rank].input = input;
        if !replies.is_empty() {
            outcomes.push(Outcome::Reply(rank, replies));
        }
    }

    fn answer(&mut self, rank: Rank, line: &str) -> Result<String, Outcome> {
        Ok(match (field(line, "cmd"), field(line, "key")) {
            (Some("init"), _) => {
                let code = if field(line, "pmi_version") == Some("1") { 0 } else { -1 };
                format!("cmd=response_to_init pmi_version=1 pmi_subversion=1 rc={code}\n")
            }
            (Some("get_maxes"), _) => format!("cmd=maxes kvsname_max=256 keylen_max=64 vallen_max={MAX_VALUE}\n"),
            (Some("get_my_kvsname"), _) => format!("cmd=my_kvsname kvsname=caf_{}\n", std::process::id()),
            (Some("get_appnum"), _) => format!("cmd=appnum appnum={}\n", self.clients[rank].set),
            (Some("get_universe_size"), _) => format!("cmd=universe_size size={}\n", self.clients.len()),
            (Some("put"), Some(key)) => {
                self.store.insert(key.into(), field(line, "value").unwrap_or_default().into());
                "cmd=put_result rc=0 msg=success\n".into()
            }
            (Some("get"), Some(key)) => match self.store.get(key) {
                Some(value) => format!("cmd=get_result rc=0 msg=success value={value}\n"),
                None => "cmd=get_result rc=-1 msg=key_not_found value=unknown\n".into(),
            },
            (Some("barrier_in"), _) => {
                self.clients[rank].in_barrier = true;
                self.in_barrier += 1;
                String::new()
            }
            (Some("finalize"), _) => "cmd=finalize_ack\n".into(),
            (Some("abort"), _) => {
                let code = field(line, "exitcode").and_then(|code| code.parse().ok());
                return Err(Outcome::Abort(rank, code.unwrap_or(1)));
            }
            _ => return Err(Outcome::Unsupported(rank, line.trim_end().chars().take(60).collect())),
        })
    }
}

/// MPICH's description of where ranks run. A reader repeats it as needed, so one round will do if all are too long.
/// Without it, MPICH compares host names instead.
fn process_mapping(hosts: &[usize]) -> Option<String> {
    let describe = |hosts: &[usize]| {
        // The first host, the number of consecutive hosts, and the ranks on each.
        let mut blocks: Vec<[usize; 3]> = Vec::new();
        for run in hosts.chunk_by(|a, b| a == b) {
            match blocks.last_mut() {
                Some([first, count, ranks]) if *first + *count == run[0] && *ranks == run.len() => *count += 1,
                _ => blocks.push([run[0], 1, run.len()]),
            }
        }
        let blocks: Vec<_> = blocks.iter().map(|[first, count, ranks]| format!("({first},{count},{ranks})")).collect();
        Some(format!("(vector,{})", blocks.join(","))).filter(|text| text.len() < MAX_VALUE)
    };
    let round = || (1..hosts.len()).find(|&length| hosts.starts_with(&hosts[length..]));
    describe(hosts).or_else(|| describe(&hosts[..round()?]))
}

#[cfg(test)]
mod tests {
    use super::process_mapping;

    #[test]
    fn the_mapping_fits_in_a_value() {
        assert_eq!(process_mapping(&[0, 0, 1, 1, 2, 0]).unwrap(), "(vector,(0,2,2),(2,1,1),(0,1,1))");
        assert_eq!(process_mapping(&[0, 0, 1].repeat(500)).unwrap(), "(vector,(0,1,2),(1,1,1))");
        assert_eq!(process_mapping(&Vec::from_iter((0..500).flat_map(|host| vec![host; 1 + host % 2]))), None);
    }
}
