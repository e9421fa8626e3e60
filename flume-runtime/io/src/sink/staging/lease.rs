//! Tells the staging folder of a live run from one that a killed run left.
//!
//! A run holds a lock in each of its folders, which the system releases however the run ends. But
//! on a shared file system another machine may not see that lock. So a folder's name says who can,
//! and everyone else goes by the time on the lock file, which a live run keeps fresh.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, SystemTime};

use flume_core::lock;

pub(super) const LOCK: &str = "lock";

const RENEWAL: Duration = Duration::from_secs(10 * 60);
/// Far longer than clocks differ, or than a machine is likely to be suspended.
const EXPIRY: Duration = Duration::from_secs(24 * 60 * 60);

/// The right to a staging folder. Dropping it gives that up.
pub(super) struct Lease(Arc<File>);

impl Lease {
    /// For a folder that was just made. Gives `None` if another run has taken it for a leftover.
    pub(super) fn of_new(folder: &Path) -> io::Result<Option<Self>> {
        let path = folder.join(LOCK);
        let file = match File::create_new(&path) {
            Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) => {
                return Ok(None);
            }
            file => file?,
        };
        let is_ours = !matches!(file.try_lock(), Err(TryLockError::WouldBlock))
            && path.metadata().is_ok_and(|lock| lock.len() == 0);
        Ok(is_ours.then(|| Self(file.into())))
    }

    /// For another run's folder, if that run has ended.
    pub(super) fn of_abandoned(folder: &Path, sees_its_lock: bool) -> Option<Self> {
        let path = folder.join(LOCK);
        let renewed = fs::metadata(&path).or_else(|_| fs::metadata(folder)).ok()?.modified().ok();
        let has_expired = renewed.and_then(|at| at.elapsed().ok()).is_some_and(|age| age > EXPIRY);
        if !sees_its_lock && !has_expired {
            return None;
        }
        // Its run may be about to make the lock. It must then find the folder gone, and not going.
        if fs::remove_dir(folder).is_ok() {
            return None;
        }
        // Windows cannot lock a file that is open only for appending.
        let file = File::options().write(true).create(true).truncate(false).open(path).ok()?;
        match file.try_lock() {
            Ok(()) => {
                // Its run may be about to take the lock, which is given up before the folder goes.
                _ = sees_its_lock.then(|| file.set_len(1));
                Some(Self(file.into()))
            }
            Err(TryLockError::Error(_)) if has_expired => Some(Self(file.into())),
            Err(_) => None,
        }
    }
}

/// A thread that keeps leases from expiring. It ends when this is dropped.
pub(super) struct Renewer {
    leases: Arc<Mutex<Vec<Weak<File>>>>,
    _alive: Sender<()>,
}

impl Renewer {
    pub(super) fn start() -> Self {
        Self::every(RENEWAL)
    }

    fn every(period: Duration) -> Self {
        let leases = Arc::new(Mutex::new(Vec::<Weak<File>>::new()));
        let ((sender, alive), renewed) = (mpsc::channel(), Arc::clone(&leases));
        // Without the thread, a lease still lasts until it expires.
        let _ = thread::Builder::new().name("flume-leases".into()).spawn(move || {
            while alive.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                for file in lock(&renewed).iter().filter_map(Weak::upgrade) {
                    let _ = file.set_modified(SystemTime::now());
                }
            }
        });
        Self { leases, _alive: sender }
    }

    pub(super) fn add(&self, lease: &Lease) {
        lock(&self.leases).push(Arc::downgrade(&lease.0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn age(folder: &Path) {
        let file = File::options().write(true).open(folder.join(LOCK)).unwrap();
        file.set_modified(SystemTime::now() - 2 * EXPIRY).unwrap();
    }

    #[test]
    fn a_free_lock_counts_only_where_it_would_have_been_seen() {
        let folder = tempfile::tempdir().unwrap();
        File::create_new(folder.path().join(LOCK)).unwrap();
        assert!(Lease::of_abandoned(folder.path(), false).is_none());
        age(folder.path());
        assert!(Lease::of_abandoned(folder.path(), false).is_some());
    }

    #[test]
    fn a_new_folder_goes_to_its_run_or_to_a_sweep_and_never_to_both() {
        let parent = tempfile::tempdir().unwrap();
        for number in 0..2000 {
            let folder = parent.path().join(number.to_string());
            fs::create_dir(&folder).unwrap();
            let start = std::sync::Barrier::new(2);
            thread::scope(|scope| {
                let sweep = scope.spawn(|| {
                    start.wait();
                    Lease::of_abandoned(&folder, true).is_some()
                });
                start.wait();
                let own = Lease::of_new(&folder).unwrap();
                assert!(!(sweep.join().unwrap() && own.is_some()));
            });
        }
    }

    #[test]
    fn a_held_lease_is_never_taken_and_is_renewed() {
        let folder = tempfile::tempdir().unwrap();
        let lease = Lease::of_new(folder.path()).unwrap().unwrap();
        age(folder.path());
        for sees_its_lock in [true, false] {
            assert!(Lease::of_abandoned(folder.path(), sees_its_lock).is_none());
        }
        let renewer = Renewer::every(Duration::from_millis(1));
        renewer.add(&lease);
        let is_fresh = |_| {
            thread::sleep(Duration::from_millis(10));
            lease.0.metadata().unwrap().modified().unwrap() > SystemTime::now() - EXPIRY
        };
        assert!((0..6000).any(is_fresh));
    }
}
