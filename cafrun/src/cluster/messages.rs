//! What the root and an agent say to each other. Both name an image by its index on the agent's host.
//!
//! Each side always reads, so no message waits behind output. The sender holds bytes back instead, until the receiver
//! has said that it took the earlier ones.

use super::wire::{Wire, wire_enum, wire_struct};
use crate::host::Exit;
use crate::job::{ArgumentSet, Context, Share, Wrapper};
use crate::output::Source;
use mpi_core::control::Notice;
use std::ffi::OsString;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// An agent leaves a stream in its pipe while the root has not taken this much of it.
pub const OUTPUT_WINDOW: usize = 64 << 10;

pub struct Assignment {
    pub share: Share,
    /// How many output pipes each image gets.
    pub streams: usize,
    pub directory: OsString,
    pub environment: Vec<(OsString, OsString)>,
}

pub enum ToAgent {
    Start(Assignment),
    Pmi(usize, Vec<u8>),
    Notify(usize, Notice),
    Interrupt(usize),
    /// Bytes for the images that read the input. None at all mean the end of the input.
    Input(Vec<u8>),
    OutputTaken(Source, usize),
    Kill,
    /// Send the last output, and exit.
    End,
}

pub enum ToRoot {
    /// The agent's version.
    Hello(String),
    Started,
    /// The job's status, and why.
    CannotStart(u8, String),
    Pmi(usize, Vec<u8>),
    Notice(usize, Notice),
    Exit(usize, Exit),
    Output(Source, Vec<u8>),
    OutputClosed(Source),
    InputTaken,
    /// All output has been sent.
    Done,
}

wire_struct!(Source { rank, stream });
wire_struct!(ArgumentSet { images, program, arguments, context });
wire_struct!(Context { environment, directory, search_path });
wire_struct!(Share { host, job_images, images, sets, binding, input_to_all, input_rank, wrappers, is_profiled });
wire_struct!(Wrapper { first, last, command });
wire_struct!(Assignment { share, streams, directory, environment });
wire_enum!(ToAgent {
    0 => Start(assignment),
    1 => Pmi(index, text),
    2 => Notify(index, notice),
    3 => Interrupt(index),
    4 => Input(text),
    5 => OutputTaken(source, length),
    6 => Kill,
    7 => End,
});
wire_enum!(ToRoot {
    0 => Hello(version),
    1 => Started,
    2 => CannotStart(status, reason),
    3 => Pmi(index, text),
    4 => Notice(index, notice),
    5 => Exit(index, exit),
    6 => Output(source, text),
    7 => OutputClosed(source),
    8 => InputTaken,
    9 => Done,
});
