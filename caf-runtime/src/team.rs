//! Teams, and the meaning of an image index (Fortran 2018, 5.3.4, 11.1.5 and 11.6.9).
//!
//! The program never says when it has finished with a team, so teams last for ever, and forming the same partition
//! again gives the same team.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use mpi_core::{Communicator, Operation, Rank, Signature};
use parking_lot::{Mutex, RwLock};

use crate::error::{Error, Result};
use crate::runtime::world;

/// An image index: counted from 1, within some team.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image(pub i32);

impl Image {
    /// An index below 1 gives one that no team has.
    #[inline(always)]
    fn position(self) -> u32 {
        self.0.cast_unsigned().wrapping_sub(1)
    }
}

pub const INITIAL_NUMBER: i32 = -1;

/// What one image asked of FORM TEAM: a team number and perhaps NEW_INDEX=. `None` stands for a failed image.
type Wish = Option<(i32, Option<i32>)>;

pub struct Team {
    members: &'static [Rank],
    pub communicator: &'static Communicator,
    pub number: i32,
    pub parent: Option<&'static Team>,
    /// Its place in the list of all teams of this image.
    pub serial: usize,
    /// The caller's number for the FORM TEAM whose result last made it current.
    pub formation: AtomicU32,
    /// The members of each team that was formed with it, itself included.
    siblings: BTreeMap<i32, Vec<Rank>>,
    children: Mutex<HashMap<Vec<Wish>, &'static Team>>,
    /// The children's communicators by their groups, whatever numbers those had.
    divisions: Mutex<HashMap<BTreeSet<Vec<Rank>>, &'static Communicator>>,
}

static CURRENT: AtomicPtr<Team> = AtomicPtr::new(ptr::null_mut());
/// The size of the current team if that is the initial one, in which an image's rank needs no looking up, or else 0.
static INITIAL_IMAGES: AtomicU32 = AtomicU32::new(0);
static ALL: RwLock<Vec<&'static Team>> = RwLock::new(Vec::new());

#[inline]
pub fn current() -> &'static Team {
    // SAFETY: it is null or a team, and teams are never freed.
    unsafe { CURRENT.load(Acquire).as_ref() }.unwrap_or_else(initial)
}

/// For fast paths that hold a coarray, which shows that the runtime has started.
#[inline(always)]
pub fn current_member(image: Image) -> Option<Rank> {
    if image.position() < INITIAL_IMAGES.load(Relaxed) {
        return Some(Rank(image.position()));
    }
    // SAFETY: as in `current`.
    member(unsafe { CURRENT.load(Acquire).as_ref() }?.members, image)
}

#[cold]
pub fn initial() -> &'static Team {
    static INITIAL: OnceLock<&'static Team> = OnceLock::new();
    INITIAL.get_or_init(|| Team::new(world().communicator(), INITIAL_NUMBER, None, BTreeMap::new()).make_current())
}

pub fn by_identity(identity: u64) -> Option<&'static Team> {
    // Teams with the same members share a communicator, so those that have been entered come first.
    current().lineage().chain(ALL.read().iter().copied()).find(|team| team.communicator.identity == identity)
}

/// A loop usually names one team again and again, which is then found without the lock.
#[inline]
pub fn by_serial(serial: usize) -> Option<&'static Team> {
    static LAST: AtomicPtr<Team> = AtomicPtr::new(ptr::null_mut());
    // SAFETY: as in `current`.
    unsafe { LAST.load(Acquire).as_ref() }.filter(|last| last.serial == serial).or_else(|| {
        ALL.read().get(serial).copied().inspect(|&team| LAST.store(ptr::from_ref(team).cast_mut(), Release))
    })
}

#[inline]
fn member(members: &[Rank], image: Image) -> Option<Rank> {
    members.get(image.position() as usize).copied()
}

#[inline]
pub fn rank_among(members: &[Rank], image: Image) -> Result<Rank> {
    #[cold]
    fn out_of_range(image: Image, count: usize) -> Error {
        Error::invalid(format_args!("image index {} is out of range 1 to {count}", image.0))
    }
    member(members, image).ok_or_else(|| out_of_range(image, members.len()))
}

impl Team {
    fn new(
        communicator: &'static Communicator,
        number: i32,
        parent: Option<&'static Self>,
        siblings: BTreeMap<i32, Vec<Rank>>,
    ) -> &'static Self {
        let mut all = ALL.write();
        let (members, serial) = (communicator.members(), all.len());
        let (formation, children, divisions) = Default::default();
        let team = Self { members, communicator, number, parent, serial, formation, siblings, children, divisions };
        let team = Box::leak(Box::new(team));
        all.push(team);
        team
    }

    fn make_current(&'static self) -> &'static Self {
        INITIAL_IMAGES.store(if self.parent.is_none() { self.members.len() as u32 } else { 0 }, Relaxed);
        CURRENT.store(ptr::from_ref(self).cast_mut(), Release);
        self
    }

    #[inline]
    pub fn members(&self) -> &'static [Rank] {
        self.members
    }

    #[inline]
    pub fn rank_of(&self, image: Image) -> Result<Rank> {
        rank_among(self.members, image)
    }

    #[inline]
    pub fn this_image(&self) -> Image {
        Image(self.communicator.position() as i32 + 1)
    }

    /// This team, its parent, and so on to the initial team.
    pub fn lineage(&'static self) -> impl Iterator<Item = &'static Self> {
        std::iter::successors(Some(self), |team| team.parent)
    }

    pub fn is_child_of(&self, team: &Self) -> bool {
        self.parent.is_some_and(|parent| ptr::eq(parent, team))
    }

    pub fn check_is_current_or_ancestor(&'static self) -> Result<&'static Self> {
        self.check_is_entered_as(self.formation.load(Relaxed))
    }

    pub fn check_is_entered_as(&'static self, formation: u32) -> Result<&'static Self> {
        let found = current().lineage().find(|&team| ptr::eq(team, self) && team.formation.load(Relaxed) == formation);
        found.ok_or_else(|| Error::invalid(format_args!("team {} is not the current team or an ancestor", self.number)))
    }
}

/// The members that TEAM_NUMBER= names: those of the initial team, or of a sibling of the current one.
pub fn members_by_number(number: i32) -> Result<&'static [Rank]> {
    if number == INITIAL_NUMBER {
        return Ok(initial().members);
    }
    let members = current().siblings.get(&number).map(Vec::as_slice);
    members.ok_or_else(|| Error::invalid(format_args!("no team number {number} was formed with the current team")))
}

/// FORM TEAM. Failed images are left out, and are then reported beside the new team.
pub fn form(number: i32, new_index: Option<i32>) -> Result<(&'static Team, Result<()>)> {
    let parent = current();
    loop {
        let mut wishes: Vec<Wish> = vec![None; parent.members.len()];
        let words = [number as u64, new_index.map_or(u64::MAX, |index| u64::from(index.cast_unsigned()))];
        let met =
            parent.communicator.gather_all(Signature::of(Operation::Divide), words, |position, [number, index]| {
                wishes[position] = Some((number as i32, (index != u64::MAX).then_some(index as i32)));
            });
        if !matches!(met, Ok(()) | Err(mpi_core::Error::Failed(_))) {
            met?;
        }
        // All images have formed the same partitions of this parent, so all find it or none does.
        if let Some(&team) = parent.children.lock().get(&wishes) {
            return Ok((team, met.map_err(Error::from)));
        }
        let siblings = partition(parent.members, &wishes)?;
        if let Some(communicator) = divide(parent, &siblings, number)? {
            let team = Team::new(communicator, number, Some(parent), siblings);
            parent.children.lock().insert(wishes, team);
            return Ok((team, met.map_err(Error::from)));
        }
    }
}

/// The communicator of this image's group. An image that fails just now may leave one group without a leader, and then
/// all get `None`.
fn divide(parent: &Team, groups: &BTreeMap<i32, Vec<Rank>>, number: i32) -> Result<Option<&'static Communicator>> {
    let key = groups.values().cloned().collect();
    if let Some(&communicator) = parent.divisions.lock().get(&key) {
        return Ok(Some(communicator));
    }
    let communicator = parent.communicator.divide(&groups[&number]);
    if !parent.communicator.all_agree(!matches!(communicator, Err(mpi_core::Error::Failed(_))), 0)? {
        return Ok(None);
    }
    Ok(Some(parent.divisions.lock().entry(key).or_insert(Box::leak(Box::new(communicator?)))))
}

/// Images without NEW_INDEX= fill the places that remain, in the parent's order.
fn partition(members: &[Rank], wishes: &[Wish]) -> Result<BTreeMap<i32, Vec<Rank>>> {
    let mut groups = BTreeMap::<i32, Vec<(Rank, Option<i32>)>>::new();
    for (&rank, wish) in members.iter().zip(wishes) {
        let Some((number, index)) = *wish else { continue };
        if number < 0 {
            return Err(Error::invalid(format_args!("team number {number} is negative")));
        }
        groups.entry(number).or_default().push((rank, index));
    }
    let arrange = |(number, group): (i32, Vec<(Rank, Option<i32>)>)| {
        let mut places = vec![None; group.len()];
        for (rank, index) in group.iter().filter_map(|&(rank, index)| Some((rank, index?))) {
            let Some(place @ None) = places.get_mut((index as usize).wrapping_sub(1)) else {
                let size = group.len();
                return Err(Error::invalid(format_args!(
                    "NEW_INDEX={index} is repeated or out of range 1 to {size} in team {number}"
                )));
            };
            *place = Some(rank);
        }
        let mut unplaced = group.iter().filter(|(_, index)| index.is_none()).map(|&(rank, _)| rank);
        Ok((number, places.into_iter().filter_map(|place| place.or_else(|| unplaced.next())).collect()))
    };
    groups.into_iter().map(arrange).collect()
}

/// CHANGE TEAM. The team becomes current even if an image has left it, so that END TEAM has one to end.
#[inline(always)]
pub fn change(team: &'static Team, formation: u32) -> Result<()> {
    if !team.is_child_of(current()) {
        return Err(Error::invalid(format_args!("team {} was not formed by the current team", team.number)));
    }
    team.formation.store(formation, Relaxed);
    Ok(team.make_current().communicator.barrier_for(Signature::of(Operation::Enter))?)
}

/// END TEAM. Once no image can still use them, `release` deallocates the coarrays that the team left allocated.
#[inline]
pub fn end(release: impl FnOnce(&Team)) -> Result<()> {
    let team = current();
    team.parent.ok_or_else(|| Error::invalid("the initial team cannot end"))?.make_current();
    let outcome = team.communicator.barrier_for(Signature::of(Operation::Leave));
    if !matches!(outcome, Err(mpi_core::Error::Stopped(_))) {
        release(team);
    }
    Ok(outcome?)
}
