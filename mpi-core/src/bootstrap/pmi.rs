//! A client of PMI-1, the key-value exchange that `cafrun`, MPICH's `mpiexec` and `srun --mpi=pmi2` serve.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Launcher;
use crate::Rank;
use crate::pmi_line::field;

pub struct Pmi {
    server: Mutex<BufReader<UnixStream>>,
    space: String,
}

impl Pmi {
    pub fn connect(socket: OwnedFd) -> io::Result<Self> {
        let mut pmi = Self { server: Mutex::new(BufReader::with_capacity(2048, socket.into())), space: String::new() };
        pmi.request("init pmi_version=1 pmi_subversion=1")?;
        pmi.space = pmi.ask("get_my_kvsname", "kvsname")?;
        Ok(pmi)
    }

    fn ask(&self, command: &str, wanted: &str) -> io::Result<String> {
        let reply = self.request(command)?;
        field(&reply, wanted).map(str::to_owned).ok_or_else(|| refusal(command, &reply))
    }

    fn request(&self, command: &str) -> io::Result<String> {
        let reply = self.exchange(&format!("cmd={command}\n"))?;
        if reply.is_empty() || field(&reply, "rc").is_some_and(|code| code != "0") {
            return Err(refusal(command, &reply));
        }
        Ok(reply)
    }

    fn exchange(&self, line: &str) -> io::Result<String> {
        let (mut server, mut reply) = (self.server.lock(), String::new());
        server.get_mut().write_all(line.as_bytes())?;
        server.read_line(&mut reply)?;
        Ok(reply)
    }

    /// Lets an MPI library in this process use the connection too, through the socket returned. Servers take only one
    /// `init` and one `finalize`, so those are answered here.
    pub fn share(self: Arc<Self>) -> io::Result<UnixStream> {
        let (ours, theirs) = UnixStream::pair()?;
        let relay = move || -> io::Result<()> {
            for line in BufReader::new(&ours).lines() {
                let line = line? + "\n";
                let reply = match field(&line, "cmd") {
                    Some("init") => "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n".into(),
                    Some("finalize") => "cmd=finalize_ack\n".into(),
                    _ => self.exchange(&line)?,
                };
                (&ours).write_all(reply.as_bytes())?;
            }
            Ok(())
        };
        crate::service::without_signals(|| std::thread::Builder::new().name("caf-pmi".into()).spawn(relay))?;
        Ok(theirs)
    }
}

impl Launcher for Pmi {
    fn put(&self, key: &str, value: &str) -> io::Result<()> {
        self.request(&format!("put kvsname={} key={key} value={value}", self.space)).map(drop)
    }

    fn barrier(&self) -> io::Result<()> {
        self.request("barrier_in").map(drop)
    }

    fn get(&self, _: Rank, key: &str) -> io::Result<String> {
        self.ask(&format!("get kvsname={} key={key}", self.space), "value")
    }

    fn argument_set(&self) -> Option<i32> {
        self.ask("get_appnum", "appnum").ok()?.parse().ok().filter(|&set| set >= 0)
    }

    fn finalize(&self) -> io::Result<()> {
        self.request("finalize").map(drop)
    }
}

/// It leaves out the rest of the request, which may hold the job's secret.
fn refusal(command: &str, reply: &str) -> io::Error {
    let name = command.split(' ').next().unwrap_or_default();
    io::Error::other(format!("the launcher answered the PMI request {name:?} with {:?}", reply.trim_end()))
}
