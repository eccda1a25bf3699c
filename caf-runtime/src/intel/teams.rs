//! Teams, and the inquiries about images.

use std::ffi::c_int;

use mpi_core::State;

use super::{check_caller, statement};
use crate::team::{self, Image, Team};
use crate::{image, sync};

type Handle = Option<&'static Team>;

#[inline]
fn given_or_current(team: Handle) -> &'static Team {
    check_caller();
    team.unwrap_or_else(team::current)
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_FORM_AND_PROCESS_TEAM(number: c_int, new_index: c_int, stat: Option<&mut c_int>) -> Handle {
    let mut formed = None;
    statement("FORM TEAM", stat, || {
        let (team, failures) = team::form(number, (new_index != 0).then_some(new_index))?;
        formed = Some(team);
        failures
    });
    formed
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_CHECK_AND_SWITCH_TEAM(team: Handle, stat: Option<&mut c_int>) {
    statement("CHANGE TEAM", stat, || team::change(given_or_current(team), 0));
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_END_TEAM(stat: Option<&mut c_int>) {
    statement("END TEAM", stat, || team::end(|_| {}));
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_BARRIER_TEAM(team: Handle, stat: Option<&mut c_int>) {
    statement("SYNC TEAM", stat, || sync::team(given_or_current(team)));
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_INITIAL_TEAM() -> &'static Team {
    check_caller();
    team::initial()
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_GET_TEAM() -> &'static Team {
    given_or_current(None)
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_THIS_IMAGE() -> c_int {
    given_or_current(None).this_image().0
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_THIS_IMAGE_TEAM(team: Handle) -> c_int {
    given_or_current(team).this_image().0
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_NUM_IMAGES_TEAM(team: Handle) -> c_int {
    given_or_current(team).members().len() as c_int
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_TEAM_NUMBER(team: Handle) -> c_int {
    given_or_current(team).number
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_IMAGE_STATUS(image: c_int, team: Handle) -> c_int {
    image::status(given_or_current(team), Image(image))
}

unsafe fn list(images: *mut c_int, team: Handle, state: State) -> c_int {
    let found = image::in_state(given_or_current(team), state);
    // SAFETY: the header.
    found.iter().enumerate().for_each(|(index, image)| unsafe { images.add(index).write(image.0) });
    found.len() as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn for_rtl_ICAF_FAILED_IMAGES(images: *mut c_int, team: Handle) -> c_int {
    // SAFETY: the header.
    unsafe { list(images, team, State::Failed) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn for_rtl_ICAF_STOPPED_IMAGES(images: *mut c_int, team: Handle) -> c_int {
    // SAFETY: the header.
    unsafe { list(images, team, State::Stopped) }
}

/// For the profiler: the index in the initial team of an image of the current team, or 0 if there is none.
/// As in the atomic subroutines, image 0 is the caller.
#[unsafe(no_mangle)]
extern "C" fn caf_initial_image(image: c_int) -> c_int {
    let team = team::current();
    team::current_member(if image == 0 { team.this_image() } else { Image(image) })
        .map_or(0, |rank| crate::error::image_number(rank) as c_int)
}
