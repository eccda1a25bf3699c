//! The Rust interface among real processes. Each test runs this executable again, as a job.

use std::process::Command;
use std::sync::atomic::AtomicU32;

use libtest_mimic::{Arguments, Trial};
use mpi_core::section::Section;
use mpi_core::{
    Communicator, Error, Launch, Locked, Operation, Rank, Reduction, Signature, Update, Window, World, heap, mpi,
};

const SCENARIO: &str = "MPI_CORE_SCENARIO";

type Scenario = (&'static str, fn(&'static World));

const SCENARIOS: [Scenario; 7] = [
    ("windows_cover_shared_and_private_memory", windows),
    ("locks_exclude_and_counters_count", locks_and_counters),
    ("reductions_keep_the_order_of_positions", reductions),
    ("divided_communicators_are_independent", division),
    ("messages_match_by_sender_and_tag", messages),
    ("calls_are_answered", calls),
    ("collectives_that_differ_are_errors", mismatch),
];

fn neighbours(everyone: &Communicator) -> [Rank; 2] {
    [everyone.size() - 1, 1].map(|step| everyone.members()[(everyone.position() + step) % everyone.size()])
}

fn published(world: &'static World, address: usize, bytes: usize) -> Window {
    let window = Window::new(world, address, bytes);
    window.publish(world.communicator()).unwrap();
    window
}

fn windows(world: &'static World) {
    let (everyone, private) = (world.communicator(), vec![0u32; 3000].leak().as_mut_ptr());
    let shared = heap::allocate_zeroed(12000, 4).map_or(private, |block| block.as_ptr().cast());
    let [left, right] = neighbours(everyone);
    for memory in [private, shared] {
        let window = published(world, memory as usize, 12000);
        let mut every_third = Section::scalar(window.base(right).unwrap(), 4);
        every_third.push_stride(1000, 12);
        let (sent, mut fetched) = ([world.rank().0 + 1; 1000], [0u32; 1000]);
        // SAFETY: the section lies in the window, and the barrier separates the writes from the owner's reads.
        let ours = unsafe {
            world.put(right, &every_third, sent.as_ptr().cast()).unwrap();
            world.get(right, &every_third, fetched.as_mut_ptr().cast()).unwrap();
            everyone.barrier().unwrap();
            std::slice::from_raw_parts(memory, 3000)
        };
        assert_eq!(fetched, sent);
        assert!(ours.chunks(3).all(|three| three == [left.0 + 1, 0, 0]));
    }
}

fn locks_and_counters(world: &'static World) {
    let words: &[AtomicU32; 3] = Box::leak(Box::default());
    let base = published(world, words.as_ptr() as usize, 12).base(Rank(0)).unwrap();
    let [lock, total, arrivals] = [base, base + 4, base + 8];
    // SAFETY: these are aligned words of rank 0, and `total` is only used under the lock.
    unsafe {
        for _ in 0..50 {
            assert_eq!(world.lock(Rank(0), lock, true), Ok(Locked::Acquired));
            let mut bytes = [0; 4];
            world.read(Rank(0), total, &mut bytes, base..base + 12).unwrap();
            world.write(Rank(0), total, &(u32::from_ne_bytes(bytes) + 1).to_ne_bytes()).unwrap();
            world.unlock(Rank(0), lock).unwrap();
        }
        world.signal(Rank(0), arrivals).unwrap();
        if world.rank() == Rank(0) {
            world.take_signals(&words[2], world.size() as u32).unwrap();
            assert_eq!(world.update(Rank(0), total, Update::Load), Ok(50 * world.size() as u32));
        }
    }
}

fn reductions(world: &'static World) {
    /// The function `a * x + b`. Composing these is associative, and does not commute.
    type Affine = [u32; 2];
    let compose = |[a, b]: Affine, [c, d]: Affine| [a.wrapping_mul(c), a.wrapping_mul(d).wrapping_add(b)];
    let of = |rank: Rank, index: usize| [2 * rank.0 + 3, rank.0 ^ index as u32];
    let combine = |out: *mut u8, left: *const u8, right: *const u8, count| {
        let (out, left, right) = (out.cast::<Affine>(), left.cast::<Affine>(), right.cast::<Affine>());
        // SAFETY: each holds `count` elements.
        (0..count).for_each(|at| unsafe { *out.add(at) = compose(*left.add(at), *right.add(at)) });
    };
    for count in [1, 64, 65, 100_003] {
        let mut data: Vec<_> = (0..count).map(|index| of(world.rank(), index)).collect();
        let signature = Signature { bytes: 8 * count, ..Signature::of(Operation::Reduce) };
        let reduction = Reduction { item: 8, combine: &combine };
        // SAFETY: `data` has that size.
        unsafe { world.communicator().reduce(signature, data.as_mut_ptr().cast(), reduction).unwrap() };
        let expected = |index| world.ranks().map(|rank| of(rank, index)).reduce(compose).unwrap();
        assert!(data.into_iter().eq((0..count).map(expected)), "{count} elements");
    }
}

fn division(world: &'static World) {
    let mut group: Vec<_> = world.ranks().filter(|rank| rank.0 % 2 == world.rank().0 % 2).collect();
    group.reverse();
    let half = world.communicator().divide(&group).unwrap();
    for _ in 0..=world.rank().0 % 2 {
        let mut data = vec![world.rank().0; 70_000];
        let signature = Signature { bytes: 280_000, root: Some(0), ..Signature::of(Operation::Broadcast) };
        // SAFETY: `data` has that size.
        unsafe { half.broadcast(signature, data.as_mut_ptr().cast()).unwrap() };
        assert!(data.iter().all(|&value| value == group[0].0));
    }
}

fn messages(world: &'static World) {
    mpi::init(world);
    let (comm, [left, right]) = (mpi::Comm::of_world(), neighbours(world.communicator()).map(Rank::index));
    let long = |rank: usize| vec![rank as u8; 1 << 20];
    let ours = long(comm.rank());
    // SAFETY: the request is waited for.
    let sent = unsafe { comm.send(right, 1, &mpi::Data::of_bytes(ours.as_ptr() as usize, ours.len()), false) }.unwrap();
    comm.send_bytes(right, 2, b"second").unwrap();
    comm.send_bytes(right, 1, b"third").unwrap();
    assert_eq!(comm.receive_bytes(left, 2).unwrap(), b"second");
    assert_eq!(comm.receive_bytes(left, 1).unwrap(), long(left));
    assert_eq!(comm.receive_bytes(left, 1).unwrap(), b"third");
    assert_eq!(comm.probe_now(None, None), None);
    sent.wait().unwrap();
}

fn calls(world: &'static World) {
    world.answer_calls_with(|from, request| [request, &[from.0 as u8]].concat());
    for rank in world.ranks() {
        assert_eq!(world.call(rank, b"from ").unwrap(), [b"from ", &[world.rank().0 as u8][..]].concat());
    }
}

fn mismatch(world: &'static World) {
    let is_last = world.rank().index() + 1 == world.size();
    let signature = Signature::of(if is_last { Operation::Retire } else { Operation::Barrier });
    let outcome = world.communicator().barrier_for(signature);
    assert!(matches!(outcome, Err(Error::Mismatch { .. })) == (world.size() > 1), "{outcome:?}");
}

fn main() {
    if let Ok(chosen) = std::env::var(SCENARIO) {
        let launch = Launch::detect().unwrap();
        if launch.is_none() {
            cafrun::start_self();
        }
        let world = World::join(launch).unwrap();
        SCENARIOS.iter().find(|(name, _)| *name == chosen).unwrap().1(world);
        return world.stop(0);
    }
    let trial = |(name, _): Scenario| {
        Trial::test(name, move || {
            for (processes, transport) in
                [("1", "auto"), ("3", "auto"), ("10", "auto"), ("2", "fabric"), ("7", "fabric")]
            {
                let mut job = Command::new(std::env::current_exe()?);
                job.env(SCENARIO, name).env("CAF_NUM_IMAGES", processes).env("CAF_TRANSPORT", transport);
                let ended = job.output()?;
                assert!(ended.status.success(), "{job:?}\n{}", String::from_utf8_lossy(&ended.stderr));
            }
            Ok(())
        })
    };
    libtest_mimic::run(&Arguments::from_args(), SCENARIOS.map(trial).into()).exit();
}
