//! The team statements, and the inquiries about images.
//!
//! gfortran 16 passes teams where earlier versions pass distances or addresses. The low half of a team value is odd,
//! negative and not -1, so it can be neither.

use std::ffi::{c_char, c_int};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use mpi_core::{Rank, State};

use super::descriptor::Descriptor;
use super::{memory, token, version};
use crate::error::{Error, Result};
use crate::status::{Status, required};
use crate::team::{self, Image, Team};
use crate::{image, malloc, sync};

const TAG: u32 = 0x8000_0001;
const TAG_MASK: u32 = 0xc000_0001;

/// The value of a TEAM_TYPE variable, or whatever an older compiler passes in its place.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct TeamValue(usize);

impl TeamValue {
    /// Forming a partition again gives the same [`Team`], so the high half tells which FORM TEAM it was.
    fn of(team: &Team, formation: u32) -> Self {
        Self(TAG as usize | team.serial << 1 | (formation as usize) << 32)
    }

    fn formation(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn is_team(self) -> bool {
        self.0 as u32 & TAG_MASK == TAG
    }

    #[inline]
    fn team(self) -> Result<&'static Team> {
        let team = self.is_team().then(|| team::by_serial((self.0 as u32 & !TAG_MASK) as usize >> 1));
        team.flatten().ok_or_else(|| Error::invalid("the team variable has no value from FORM TEAM or GET_TEAM"))
    }

    /// A team, or else a DISTANCE from the current one.
    #[inline]
    fn team_or_distance(self, intrinsic: &'static str) -> &'static Team {
        match self.0 as u32 {
            0 => team::current(),
            _ if self.is_team() => required(intrinsic, self.team()),
            distance => team::current().lineage().nth(distance as usize).unwrap_or_else(team::initial),
        }
    }

    /// For statements that pass the team from gfortran 16 on, with STAT= and ERRMSG=, and its address before that.
    unsafe fn with_status(self, stat: *mut c_int, errmsg: *mut c_char, length: usize) -> (Self, Status) {
        // SAFETY: the caller passes on the arguments of the ABI.
        unsafe {
            if self.is_team() || self.0 == 0 || version::is_at_least(16) == Some(true) {
                (self, Status::new(stat, errmsg, length))
            } else {
                ((self.0 as *const Self).read(), Status::NONE)
            }
        }
    }
}

/// The TEAM= and TEAM_NUMBER= of an image selector.
#[derive(Clone, Copy, Default)]
pub struct Selector<'a>(pub Option<&'a TeamValue>, pub Option<&'a c_int>);

impl Selector<'_> {
    #[inline]
    pub fn is_absent(self) -> bool {
        self.0.is_none() && self.1.is_none()
    }

    #[inline(always)]
    pub fn rank_of(self, image: Image) -> Result<Rank> {
        if self.is_absent() { team::current().rank_of(image) } else { self.rank_in_named_team(image) }
    }

    #[inline(never)]
    fn rank_in_named_team(self, image: Image) -> Result<Rank> {
        match self {
            Self(Some(value), _) => value.team()?.check_is_entered_as(value.formation())?.rank_of(image),
            Self(_, number) => team::rank_among(team::members_by_number(*number.expect("it names one"))?, image),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn _gfortran_caf_this_image(team: TeamValue) -> c_int {
    team.team_or_distance("THIS_IMAGE").this_image().0
}

/// The second argument is the address of TEAM_NUMBER from gfortran 16 on. Before that it is FAILED, or -1.
#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_num_images(team: TeamValue, second: usize) -> c_int {
    let team = team.team_or_distance("NUM_IMAGES");
    let failed = || image::in_state(team, State::Failed).len();
    let count = match second as i32 {
        -1 => {
            version::note_at_most(15);
            team.members().len()
        }
        0 if team.communicator.world().has_departures() && version::is_at_least(16) == Some(false) => {
            team.members().len() - failed()
        }
        0 => team.members().len(),
        1 => failed(),
        // SAFETY: the ABI.
        _ => required("NUM_IMAGES", team::members_by_number(unsafe { (second as *const c_int).read() })).len(),
    };
    count as c_int
}

/// Unless NEW_INDEX= is an expression, gfortran 16 passes the address of its address.
unsafe fn wanted_index(new_index: *const c_int) -> c_int {
    // SAFETY: the ABI.
    let index = unsafe { new_index.read() };
    let is_doubtful = team::current().rank_of(Image(index)).is_err() && new_index.cast::<usize>().is_aligned();
    let address = is_doubtful.then(|| memory::peek(new_index as usize)).flatten();
    let address = address.filter(|&address| address.is_multiple_of(4) && memory::is_readable(address));
    // SAFETY: it is aligned and readable.
    address.map_or(index, |address| unsafe { (address as *const c_int).read() })
}

/// The arguments after `variable` exist from gfortran 16 on. Before that the third is 0, and the rest are garbage.
#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_form_team(
    number: c_int,
    variable: *mut TeamValue,
    new_index: *const c_int,
    stat: *mut c_int,
    errmsg: *mut c_char,
    errmsg_len: usize,
) {
    static FORMATIONS: AtomicU32 = AtomicU32::new(0);
    let has_index = new_index as usize as u32 != 0;
    // SAFETY: the ABI.
    unsafe {
        let is_new = has_index || version::is_at_least(16) == Some(true);
        let status = if is_new { Status::new(stat, errmsg, errmsg_len) } else { Status::NONE };
        let outcome = team::form(number, has_index.then(|| wanted_index(new_index))).and_then(|(team, failures)| {
            variable.write(TeamValue::of(team, FORMATIONS.fetch_add(1, Relaxed)));
            failures
        });
        status.report("FORM TEAM", outcome);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_change_team(team: TeamValue, stat: *mut c_int, errmsg: *mut c_char, length: usize) {
    // SAFETY: the ABI.
    let (team, status) = unsafe { team.with_status(stat, errmsg, length) };
    status.report("CHANGE TEAM", team.team().and_then(|next| team::change(next, team.formation())));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_sync_team(team: TeamValue, stat: *mut c_int, errmsg: *mut c_char, length: usize) {
    // SAFETY: the ABI.
    let (team, status) = unsafe { team.with_status(stat, errmsg, length) };
    status.report("SYNC TEAM", team.team().and_then(sync::team));
}

/// Before gfortran 16 only `stat` is passed, and it is null, so that the others are never used.
#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_end_team(stat: *mut c_int, errmsg: *mut c_char, errmsg_len: usize) {
    // SAFETY: the ABI.
    unsafe { Status::new(stat, errmsg, errmsg_len) }.report("END TEAM", team::end(token::release_those_of));
}

#[unsafe(no_mangle)]
extern "C" fn _gfortran_caf_get_team(level: Option<&c_int>) -> TeamValue {
    version::note_at_least(16);
    let current = team::current();
    let team = match level {
        Some(0) => team::initial(),
        Some(1) => current.parent.unwrap_or(current),
        Some(2) | None => current,
        Some(level) => crate::termination::fatal("GET_TEAM", format_args!("{level} is not a level")),
    };
    TeamValue::of(team, team.formation.load(Relaxed))
}

#[unsafe(no_mangle)]
extern "C" fn _gfortran_caf_team_number(team: TeamValue) -> c_int {
    if team.0 == 0 { team::current() } else { required("TEAM_NUMBER", team.team()) }.number
}

fn given_or_current(intrinsic: &'static str, team: Option<&TeamValue>) -> &'static Team {
    team.map_or_else(team::current, |value| required(intrinsic, value.team()))
}

/// Before gfortran 16, `team` is -1.
#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_image_status(image: c_int, team: *const TeamValue) -> c_int {
    // SAFETY: the ABI.
    let team = if team as usize as i32 == -1 { None } else { unsafe { team.as_ref() } };
    image::status(given_or_current("IMAGE_STATUS", team), Image(image))
}

/// The program frees the result, and expects its lower bound to be 0.
fn return_images(images: &[Image], mut result: Descriptor, kind: Option<&c_int>) {
    let width = kind.map_or(4, |&kind| kind as usize);
    let bytes: Vec<u8> =
        images.iter().flat_map(|image| i128::from(image.0).to_le_bytes().into_iter().take(width)).collect();
    let block = malloc::allocate_for_program(bytes.len().max(1));
    assert!(!block.is_null(), "no memory for a list of images");
    // SAFETY: the block was just allocated with this size.
    unsafe { block.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    (result.header_mut().rank, result.header_mut().element_bytes) = (1, width);
    result.describe_packed(block as usize, 0, [images.len()]);
}

#[unsafe(no_mangle)]
extern "C" fn _gfortran_caf_failed_images(result: Descriptor, team: Option<&TeamValue>, kind: Option<&c_int>) {
    return_images(&image::in_state(given_or_current("FAILED_IMAGES", team), State::Failed), result, kind);
}

#[unsafe(no_mangle)]
extern "C" fn _gfortran_caf_stopped_images(result: Descriptor, team: Option<&TeamValue>, kind: Option<&c_int>) {
    return_images(&image::in_state(given_or_current("STOPPED_IMAGES", team), State::Stopped), result, kind);
}
