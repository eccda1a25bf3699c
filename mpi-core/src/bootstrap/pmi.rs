//! A client of PMI-1, the key-value exchange that `cafrun`, MPICH's `mpiexec` and `srun --mpi=pmi2` serve.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use crate::pmi_line::field;

pub struct Pmi {
    server: BufReader<UnixStream>,
    space: String,
}

impl Pmi {
    pub fn connect(socket: OwnedFd) -> io::Result<Self> {
        let mut pmi = Self { server: BufReader::with_capacity(2048, socket.into()), space: String::new() };
        pmi.request("init pmi_version=1 pmi_subversion=1")?;
        pmi.space = pmi.ask("get_my_kvsname", "kvsname")?;
        Ok(pmi)
    }

    /// Others can get the value after the next barrier. Neither key nor value may hold spaces.
    pub fn put(&mut self, key: &str, value: &str) -> io::Result<()> {
        self.request(&format!("put kvsname={} key={key} value={value}", self.space)).map(drop)
    }

    pub fn barrier(&mut self) -> io::Result<()> {
        self.request("barrier_in").map(drop)
    }

    pub fn get(&mut self, key: &str) -> io::Result<String> {
        self.ask(&format!("get kvsname={} key={key}", self.space), "value")
    }

    pub fn finalize(mut self) -> io::Result<()> {
        self.request("finalize").map(drop)
    }

    fn ask(&mut self, command: &str, wanted: &str) -> io::Result<String> {
        let reply = self.request(command)?;
        field(&reply, wanted).map(str::to_owned).ok_or_else(|| refusal(command, &reply))
    }

    fn request(&mut self, command: &str) -> io::Result<String> {
        self.server.get_mut().write_all(format!("cmd={command}\n").as_bytes())?;
        let mut reply = String::new();
        if self.server.read_line(&mut reply)? == 0 || field(&reply, "rc").is_some_and(|code| code != "0") {
            return Err(refusal(command, &reply));
        }
        Ok(reply)
    }
}

fn refusal(command: &str, reply: &str) -> io::Error {
    io::Error::other(format!("the launcher answered the PMI request {command:?} with {:?}", reply.trim_end()))
}
