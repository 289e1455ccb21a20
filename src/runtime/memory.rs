//! Reads the memory that is available to this process, and the memory that a process uses.

pub use platform::{read_available_bytes, read_resident_bytes, read_tree_resident_bytes};

#[cfg(target_os = "linux")]
mod platform {
    use std::fs::read_to_string;
    use std::path::Path;

    /// Returns the minimum of physical memory, the cgroup limit and half the address-space limit,
    /// since much address space is reserved and never touched.
    pub fn read_available_bytes() -> usize {
        let mut address_space = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: these calls only read settings, the first into a local of the type it expects.
        let page_count = unsafe {
            libc::getrlimit(libc::RLIMIT_AS, &mut address_space);
            libc::sysconf(libc::_SC_PHYS_PAGES)
        };
        let memberships = read_to_string("/proc/self/cgroup").unwrap_or_default();
        let limits = [
            usize::try_from(page_count).ok().map(|count| count.saturating_mul(get_page_bytes())),
            read_cgroup_limit(Path::new("/sys/fs/cgroup"), &memberships),
            usize::try_from(address_space.rlim_cur / 2).ok(),
        ];
        limits.into_iter().flatten().min().unwrap_or(usize::MAX)
    }

    /// Returns the lowest memory limit of the cgroups in `memberships`, which is the text of
    /// `/proc/self/cgroup`, and of their ancestors. `mount` is the cgroup file system.
    fn read_cgroup_limit(mount: &Path, memberships: &str) -> Option<usize> {
        let read_limit = |membership: &str| {
            let (controllers, path) = membership.split_once(':')?.1.split_once(':')?;
            let (root, file_name) = match controllers {
                "" => (mount.to_owned(), "memory.max"),
                _ if controllers.split(',').any(|controller| controller == "memory") => {
                    (mount.join("memory"), "memory.limit_in_bytes")
                }
                _ => return None,
            };
            let limits = Path::new(path.trim_start_matches('/')).ancestors().filter_map(|cgroup| {
                read_to_string(root.join(cgroup).join(file_name)).ok()?.trim().parse().ok()
            });
            limits.min()
        };
        memberships.lines().filter_map(read_limit).min()
    }

    fn get_page_bytes() -> usize {
        // SAFETY: the call only reads a setting.
        unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
    }

    /// Returns the resident memory of the process `process_id`; 0 if it has exited.
    pub fn read_resident_bytes(process_id: u32) -> usize {
        let fields = read_to_string(format!("/proc/{process_id}/statm")).unwrap_or_default();
        fields.split(' ').nth(1).and_then(|pages| pages.parse().ok()).unwrap_or(0_usize)
            * get_page_bytes()
    }

    /// Returns the resident memory of the process `process_id` and its descendants.
    pub fn read_tree_resident_bytes(process_id: u32) -> usize {
        let threads = std::fs::read_dir(format!("/proc/{process_id}/task")).into_iter().flatten();
        let children: String = threads
            .flatten()
            .flat_map(|thread| read_to_string(thread.path().join("children")))
            .collect();
        let child_ids = children.split_whitespace().flat_map(str::parse);
        read_resident_bytes(process_id) + child_ids.map(read_tree_resident_bytes).sum::<usize>()
    }

    #[test]
    fn cgroup_limit_is_the_minimum_over_the_own_cgroup_and_its_ancestors() {
        let mount = tempfile::tempdir().unwrap();
        for (path, limit) in [
            ("slurm/memory.max", "9000\n"),
            ("slurm/job/memory.max", "4000\n"),
            ("slurm/job/step/memory.max", "max\n"),
            ("slurm/other/memory.max", "1000\n"),
            ("memory/memory.limit_in_bytes", "8000\n"),
            ("memory/user/memory.limit_in_bytes", "3000\n"),
        ] {
            let path = mount.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, limit).unwrap();
        }
        for (memberships, expected) in [
            ("0::/slurm/job/step\n", Some(4000)),
            ("0::/slurm\n", Some(9000)),
            ("0::/\n", None),
            ("5:cpu,cpuacct:/slurm/other\n4:memory:/user/session\n0::/\n", Some(3000)),
            ("4:memory:/docker/not-mounted\n", Some(8000)),
        ] {
            assert_eq!(read_cgroup_limit(mount.path(), memberships), expected, "{memberships}");
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

    /// Returns the size of physical memory.
    pub fn read_available_bytes() -> usize {
        let Ok(mut system) = System::new() else { return usize::MAX };
        system.refresh_memory();
        usize::try_from(system.total_memory()).unwrap_or(usize::MAX)
    }

    /// Returns the resident memory of the process `process_id`; 0 if it has exited.
    pub fn read_resident_bytes(process_id: u32) -> usize {
        let Ok(mut system) = System::new() else { return 0 };
        let id = Pid::from_u32(process_id);
        let fields = ProcessRefreshKind::nothing().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, fields);
        system.process(id).map_or(0, Process::memory) as usize
    }

    /// Returns the resident memory of the process `process_id`. Its descendants are not counted,
    /// since finding them takes a scan of all processes.
    pub fn read_tree_resident_bytes(process_id: u32) -> usize {
        read_resident_bytes(process_id)
    }
}
