//! The ways in which a job's images are spread over hosts. All of them run on this machine, over loopback.

use std::env;
use std::process::Command;

use crate::{Compiler, Program, compilers};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    OneHost,
    /// Each image is a host.
    Fabric,
    /// Two hosts, of which the first has one image more if the number is odd.
    Mixed,
    /// As `Fabric`, with the system's libfabric, and meeting every need that other providers have.
    Demanding,
}

/// `Demanding` concerns no compiler, so only the newest runs it.
pub fn layouts(compiler: &Compiler) -> impl Iterator<Item = Layout> + use<> {
    let is_newest = compilers().last().is_some_and(|newest| newest.version == compiler.version);
    [Layout::OneHost, Layout::Fabric, Layout::Mixed].into_iter().chain(is_newest.then_some(Layout::Demanding))
}

impl Layout {
    /// The numbers of images to run, for a program that is written for these.
    pub fn pick(self, counts: &[usize]) -> Vec<usize> {
        let (least, most) = (counts[0], counts[counts.len() - 1]);
        match self {
            Self::OneHost => counts.to_vec(),
            Self::Fabric => counts.iter().copied().filter(|count| (2..=8).contains(count)).collect(),
            Self::Mixed => vec![5.clamp(least, most)],
            Self::Demanding => vec![3.clamp(least, most)],
        }
    }

    pub fn command(self, program: &Program, images: usize) -> Command {
        let mut command = crate::cafrun(images);
        match self {
            Self::OneHost => &mut command,
            Self::Fabric => command.env("CAF_TRANSPORT", "fabric"),
            Self::Mixed => {
                command.args(["--launcher", "fork", "-hosts", &format!("a:{},b:{}", images.div_ceil(2), images / 2)])
            }
            Self::Demanding => command.env("CAF_TRANSPORT", "fabric").env("CAF_FABRIC_TEST", "all"),
        };
        if self != Self::Demanding {
            use_other_libfabric(&mut command);
        }
        command.arg(&program.path).current_dir(&program.folder);
        command
    }
}

/// Debian's build sleeps for 200 ms when it is loaded, and without a provider's name any build searches for a while.
pub fn use_other_libfabric(command: &mut Command) -> &mut Command {
    match env::var_os("CAF_TEST_LIBFABRIC") {
        Some(folder) => command.env("LD_LIBRARY_PATH", folder).env("FI_PROVIDER", "tcp"),
        None => command,
    }
}
