//! Shares the allowed CPUs among a host's images.

/// The hardware threads of one core.
type Core = Vec<usize>;

/// A set for each image, or none at all if the images should stay unbound.
pub fn cpu_sets(images: usize) -> Vec<libc::cpu_set_t> {
    // SAFETY: all zeroes are the empty set.
    let empty: libc::cpu_set_t = unsafe { std::mem::zeroed() };
    let mut mask = empty;
    // SAFETY: the size is that of `mask`, and so are the indices. On failure it stays empty.
    let allowed: Vec<_> = unsafe {
        libc::sched_getaffinity(0, size_of_val(&mask), &mut mask);
        (0..8 * size_of_val(&mask)).filter(|&cpu| libc::CPU_ISSET(cpu, &mask)).collect()
    };
    if images == 1 || images > allowed.len() {
        return Vec::new();
    }
    let read = |cpu, list: &str| {
        std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/topology/{list}")).unwrap_or_default()
    };
    let to_set = |share: Vec<usize>| {
        let mut set = empty;
        // SAFETY: each CPU came from a set of this size.
        share.into_iter().for_each(|cpu| unsafe { libc::CPU_SET(cpu, &mut set) });
        set
    };
    shares(&cores(&allowed, read), images).into_iter().map(to_set).collect()
}

/// The allowed CPUs by core, with the cores of each package together. `read` gives one of a CPU's topology files.
fn cores(allowed: &[usize], read: impl Fn(usize, &str) -> String) -> Vec<Core> {
    let packages = group(allowed, |cpu| read(cpu, "core_siblings_list"));
    packages.iter().flat_map(|package| group(package, |cpu| read(cpu, "thread_siblings_list"))).collect()
}

/// Partitions the CPUs by their lists of siblings, such as `0-3,8-11`. It reads one list per group.
fn group(cpus: &[usize], siblings: impl Fn(usize) -> String) -> Vec<Vec<usize>> {
    let mut groups = Vec::new();
    let mut rest = cpus.to_vec();
    while let Some(&first) = rest.first() {
        let list = siblings(first);
        let bounds = list.trim().split(',').map(|range| range.split_once('-').unwrap_or((range, range)));
        let ranges: Vec<_> = bounds.filter_map(|(low, high)| Some(low.parse().ok()?..=high.parse().ok()?)).collect();
        let is_member = |cpu: &mut usize| *cpu == first || ranges.iter().any(|range| range.contains(cpu));
        groups.push(rest.extract_if(.., is_member).collect());
    }
    groups
}

/// Equal shares, spread evenly: of whole cores if there are enough, and otherwise of hardware threads.
fn shares(cores: &[Core], images: usize) -> Vec<Vec<usize>> {
    let threads: Vec<Core> = cores.iter().flatten().map(|&cpu| vec![cpu]).collect();
    let units = if images <= cores.len() { cores } else { &threads };
    (0..images).map(|image| units[image * units.len() / images..][..units.len() / images].concat()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two packages of two cores, numbered alternately, with each core's second thread four higher.
    fn topology(cpu: usize, list: &str) -> String {
        match list {
            "thread_siblings_list" => format!("{},{}\n", cpu % 4, cpu % 4 + 4),
            _ => ["0,2,4,6\n", "1,3,5,7\n"][cpu % 2].into(),
        }
    }

    #[test]
    fn shares_keep_cores_and_packages_together() {
        let all = cores(&Vec::from_iter(0..8), topology);
        assert_eq!(shares(&all, 2), [[0, 4, 2, 6], [1, 5, 3, 7]]);
        assert_eq!(shares(&all, 3), [[0, 4], [2, 6], [1, 5]]);
        assert_eq!(shares(&all, 8), [[0], [4], [2], [6], [1], [5], [3], [7]]);
    }

    #[test]
    fn only_allowed_cpus_are_shared() {
        assert_eq!(cores(&[1, 2, 5], topology), [vec![1, 5], vec![2]]);
        assert_eq!(group(&[0, 1, 2, 9], |cpu| ["0-1,8-9", "", ""][cpu].into()), [vec![0, 1, 9], vec![2]]);
    }
}
