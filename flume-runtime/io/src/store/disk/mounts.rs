//! What the mount that holds a path allows: which renames, and whose locks.
//!
//! Only Linux says. Elsewhere every mount is taken for a local disk.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// File systems that only this machine writes to.
const LOCAL: [&str; 13] = [
    "bcachefs", "btrfs", "exfat", "ext2", "ext3", "ext4", "f2fs", "overlay", "ramfs", "tmpfs",
    "vfat", "xfs", "zfs",
];

/// A line of `/proc/self/mountinfo`.
#[derive(Debug, PartialEq)]
struct Mount {
    id: String,
    device: String,
    point: PathBuf,
    file_system: String,
    options: String,
}

impl Mount {
    fn all() -> Vec<Self> {
        let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
        String::from_utf8_lossy(&table).lines().filter_map(Self::parse).collect()
    }

    fn holding(path: &Path) -> Option<Self> {
        let id = mount_id(path)?;
        Self::all().into_iter().find(|mount| mount.id == id)
    }

    fn parse(line: &str) -> Option<Self> {
        let (mount, file_system) = line.split_once(" - ")?;
        let [id, _, device, _, point, ..] = mount.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let escapes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];
        let point =
            escapes.iter().fold(point.to_owned(), |path, (from, to)| path.replace(from, to));
        Some(Self {
            id: id.to_owned(),
            device: device.to_owned(),
            point: point.into(),
            file_system: file_system.split(' ').next()?.to_owned(),
            options: file_system.rsplit(' ').next()?.to_owned(),
        })
    }

    fn lock_scope(&self, boot: &str) -> Option<u32> {
        if LOCAL.contains(&&*self.file_system) {
            return None;
        }
        let locks_on_server = self.file_system.starts_with("nfs")
            && self.options.split(',').any(|option| option == "local_lock=none");
        let scope = if locks_on_server { "nfs" } else { &format!("{boot} {}", self.device) };
        Some(crc32fast::hash(scope.as_bytes()))
    }
}

#[cfg(target_os = "linux")]
fn mount_id(path: &Path) -> Option<String> {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;
    let file = fs::File::options().read(true).custom_flags(libc::O_PATH).open(path).ok()?;
    let info = fs::read_to_string(format!("/proc/self/fdinfo/{}", file.as_raw_fd())).ok()?;
    info.lines().find_map(|line| Some(line.strip_prefix("mnt_id:")?.trim().to_owned()))
}

#[cfg(not(target_os = "linux"))]
fn mount_id(_: &Path) -> Option<String> {
    None
}

/// Whether a file or a directory is mounted at `path`, even one of its parent's file system.
pub(crate) fn is_mounted(path: &Path) -> bool {
    mount_id(path).zip(path.parent().and_then(mount_id)).is_some_and(|(own, outer)| own != outer)
}

/// Where something is mounted inside `directory`, whose path has no links in it.
pub(crate) fn mount_inside(directory: &Path) -> Option<PathBuf> {
    let mut points = Mount::all().into_iter().map(|mount| mount.point);
    points.find(|point| point.starts_with(directory) && point != directory && is_mounted(point))
}

/// Whether overlayfs refuses to rename `directory`, as it does one from a container's image.
/// `occupied` is a directory of ours that has entries.
pub(crate) fn is_in_lower_layer(directory: &Path, occupied: &Path) -> bool {
    // No rename replaces a directory that has entries, but overlayfs gives its own refusal first.
    Mount::holding(directory).is_some_and(|mount| mount.file_system == "overlay")
        && mount_id(directory) == mount_id(occupied)
        && fs::read_dir(occupied).is_ok_and(|mut entries| entries.next().is_some())
        && fs::rename(directory, occupied).is_err_and(|e| e.kind() == io::ErrorKind::CrossesDevices)
}

/// Runs that get the same answer for a directory see each other's locks in it. Others may not:
/// FUSE, and NFS without a lock server, grant a lock that no other machine or mount knows of.
pub(crate) fn lock_scope(directory: &Path) -> Option<u32> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    Mount::holding(directory)?.lock_scope(&boot)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(device: &str, file_system: &str, options: &str, boot: &str) -> Option<u32> {
        let line = format!("40 28 {device} / /mnt rw shared:5 - {file_system} source {options}");
        Mount::parse(&line).unwrap().lock_scope(boot)
    }

    #[test]
    fn a_mount_point_is_unescaped() {
        let mount = Mount::parse(r"40 28 8:1 / /my\040data\134040 rw - ext4 /dev/sda1 rw").unwrap();
        assert_eq!(mount.point, Path::new(r"/my data\040"));
    }

    #[test]
    fn machines_share_locks_only_through_a_server() {
        assert_eq!(scope("8:1", "ext4", "rw", "a"), None);
        let served = "rw,vers=4.2,local_lock=none,addr=10.0.0.1";
        assert_eq!(scope("0:50", "nfs4", served, "a"), scope("0:61", "nfs4", served, "b"));
        for (file_system, options) in [("nfs", "rw,nolock,local_lock=all"), ("fuse.sshfs", "rw")] {
            let own = scope("0:50", file_system, options, "a");
            assert!(own.is_some() && own == scope("0:50", file_system, options, "a"));
            assert_ne!(own, scope("0:50", file_system, options, "b"));
            assert_ne!(own, scope("0:51", file_system, options, "a"));
        }
    }
}
