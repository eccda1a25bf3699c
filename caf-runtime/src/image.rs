//! What an image knows of the others having stopped or failed (Fortran 2018, 16.9.77, 16.9.98 and 16.9.183).

use std::time::{Duration, Instant};

use mpi_core::State;
use parking_lot::Mutex;

use crate::error::stat;
use crate::runtime::world;
use crate::team::{Image, Team};

/// STOPPED_IMAGES lists the images *known* to have stopped. A stop becomes known when a statement meets one, or after
/// this time. A check after the program's last synchronization then does not race with the images that finish first.
const NEWS_DELAY: Duration = Duration::from_millis(250);

static LAST_NEWS: Mutex<Option<Instant>> = Mutex::new(None);

pub fn learn_of_stops() {
    *LAST_NEWS.lock() = Some(Instant::now());
}

/// IMAGE_STATUS. An index that names no image counts as stopped, as in GCC's own runtimes.
pub fn status(team: &Team, image: Image) -> i32 {
    match team.rank_of(image).map_or(State::Stopped, |rank| world().state(rank)) {
        State::Running => {
            world().relax();
            0
        }
        State::Stopped => {
            learn_of_stops();
            stat::STOPPED_IMAGE
        }
        State::Failed => stat::FAILED_IMAGE,
    }
}

/// FAILED_IMAGES or STOPPED_IMAGES.
pub fn in_state(team: &Team, state: State) -> Vec<Image> {
    let known_age = LAST_NEWS.lock().map_or(NEWS_DELAY, |news| news.elapsed().min(NEWS_DELAY));
    let is_known = |rank| state != State::Stopped || world().time_since_stop(rank) >= known_age;
    let images = team.members().iter().zip(1..);
    images.filter(|&(&rank, _)| world().state(rank) == state && is_known(rank)).map(|(_, index)| Image(index)).collect()
}
