//! How much memory the machine and the process's control group allow.

use std::fs::read_to_string;
use std::path::Path;
use std::sync::OnceLock;

/// The machine's RAM and swap, in bytes.
fn ram_and_swap() -> (usize, usize) {
    // SAFETY: the structure is plain integers, and the call only fills it.
    let info = unsafe {
        let mut info: libc::sysinfo = std::mem::zeroed();
        libc::sysinfo(&mut info);
        info
    };
    (info.totalram as usize * info.mem_unit as usize, info.totalswap as usize * info.mem_unit as usize)
}

/// The machine's RAM plus swap, in bytes. One system call.
pub fn machine_memory() -> usize {
    let (ram, swap) = ram_and_swap();
    ram + swap
}

/// [`machine_memory`], capped by the limits of this process's control group as they were at the first call.
pub fn memory_limit() -> usize {
    static LIMIT: OnceLock<usize> = OnceLock::new();
    *LIMIT.get_or_init(|| {
        let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
        capped(ram_and_swap(), &groups, Path::new("/sys/fs/cgroup"))
    })
}

fn capped((mut ram, mut swap): (usize, usize), groups: &str, root: &Path) -> usize {
    let mut total = usize::MAX;
    for (controllers, group) in groups.lines().filter_map(|line| line.split_once(':')?.1.split_once(':')) {
        // Ancestors' limits bind too. In a container only the root of the mount may exist. "max" means no limit.
        let least = |mount: &Path, file: &str| {
            let folders = Path::new(group.trim_start_matches('/')).ancestors();
            let limits = folders.filter_map(|folder| read_to_string(mount.join(folder).join(file)).ok());
            limits.filter_map(|text| text.trim().parse().ok()).min().unwrap_or(usize::MAX)
        };
        if controllers.is_empty() {
            ram = ram.min(least(root, "memory.max"));
            swap = swap.min(least(root, "memory.swap.max"));
        } else if controllers.split(',').any(|controller| controller == "memory") {
            ram = ram.min(least(&root.join(controllers), "memory.limit_in_bytes"));
            total = least(&root.join(controllers), "memory.memsw.limit_in_bytes");
        }
    }
    total.min(ram + swap)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(groups: &str, files: &[(&str, &str)]) -> usize {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        capped((1000, 100), groups, root.path())
    }

    #[test]
    fn without_limits_the_machine_counts() {
        assert_eq!(limit("", &[]), 1100);
        assert_eq!(limit("0::/job\n", &[("job/memory.max", "max\n")]), 1100);
    }

    #[test]
    fn version_2_takes_the_tightest_ancestor() {
        let files = [("job/step/memory.max", "700\n"), ("job/memory.max", "500\n"), ("job/memory.swap.max", "20\n")];
        assert_eq!(limit("0::/job/step\n", &files), 520);
    }

    #[test]
    fn version_1_is_found_at_the_root_of_a_container() {
        let groups = "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n0::/\n";
        let ram = ("memory/memory.limit_in_bytes", "300\n");
        assert_eq!(limit(groups, &[ram]), 400);
        assert_eq!(limit(groups, &[ram, ("memory/memory.memsw.limit_in_bytes", "350\n")]), 350);
    }
}
