//! After any history of changes and faults, a rerun equals a run from nothing.
//!
//! `FLUME_HISTORIES` sets how many there are for each kind of source.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use fastrand::Rng;
use flume_runtime::__private::Choice;
use flume_runtime::{Options, pipeline};

use crate::job::{Fault, Kind, plant};
use crate::{Folder, files_under};

const STEPS: usize = 12;

fn random_options(folder: &Folder, seed: u64) -> Options {
    let rng = &mut Rng::with_seed(seed);
    let mut options = folder.options().threads(rng.usize(1..5));
    if rng.bool() {
        options = options.memory(["300KB", "8MB", "1GB"][rng.usize(..3)]);
    }
    if rng.bool() {
        options = options.split_size(["300", "1000", "7KB"][rng.usize(..3)]);
    }
    for choice in [Choice::ShareCheckpoints, Choice::LinkSavedParts, Choice::Spill] {
        if rng.bool() {
            options = options.force(choice, rng.bool());
        }
    }
    options
}

fn change_input(folder: &Folder, rng: &mut Rng) {
    let (files, name) = (files_under(&folder.root.join("in")), rng.u8(..12).to_string());
    let start = rng.u64(..3000);
    let ids = start..start + [0, 1, 20, 20, 400][rng.usize(..5)];
    match (rng.u8(..7), rng.choice(files)) {
        (0..3, _) | (_, None) => folder.write(&name, ids),
        _ if folder.kind == Kind::Delta => {
            let table = folder.root.join("in");
            pipeline! { from_iter(ids).write_delta(&table).delete_by(["id"]); }.run().unwrap();
        }
        (3, Some(file)) => fs::remove_file(file).unwrap(),
        (4, Some(file)) => fs::rename(file, folder.input(&name)).unwrap(),
        (5, Some(file)) => File::open(file).unwrap().set_modified(SystemTime::now()).unwrap(),
        (_, Some(file)) => {
            // As `cp -p` would: in place, and with the old time.
            let (modified, other) = (file.metadata().unwrap().modified(), folder.input("_other"));
            folder.write("_other", ids);
            fs::write(&file, fs::read(other).unwrap()).unwrap();
            File::open(file).unwrap().set_modified(modified.unwrap()).unwrap();
        }
    }
}

/// An output's part may be a checkpoint's too.
fn damage(folder: &Folder, rng: &mut Rng) {
    let files = [folder.checkpoints(), files_under(&folder.root.join("out/users"))].concat();
    for file in rng.choose_multiple(files.iter(), 4) {
        let mut bytes = fs::read(file).unwrap();
        let at = rng.usize(..=bytes.len());
        match rng.u8(..4) {
            0 => bytes.truncate(at),
            1 => bytes.get_mut(at).into_iter().for_each(|byte| *byte ^= 1),
            2 => bytes = fs::read(rng.choice(&files).unwrap()).unwrap_or_default(),
            _ => bytes.push(b'\n'),
        }
        fs::write(file, bytes).unwrap();
    }
    rng.choice(folder.checkpoints()).map(fs::remove_file).transpose().unwrap();
}

fn kill(folder: &Folder, least: u64, rng: &mut Rng) {
    let kind = Kind::ALL.iter().position(|&kind| kind == folder.kind).unwrap();
    let numbers = format!("{kind} {least} {} {}", rng.u64(..), rng.u64(..400));
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["histories::a_rerun_equals_a_run_from_nothing", "--exact"]).stdout(Stdio::null());
    let status = child.env("KILL", numbers).env("ROOT", &folder.root).status().unwrap();
    assert!(matches!(status.code(), Some(0 | 9)), "{status}");
}

fn run_until_killed(numbers: &str) {
    let numbers = Vec::from_iter(numbers.split(' ').map(|number| number.parse().unwrap()));
    let [kind, least, seed, calls]: [u64; 4] = numbers.try_into().unwrap();
    let root = std::env::var_os("ROOT").unwrap().into();
    let folder = Folder { root, kind: Kind::ALL[kind as usize], _temporary: None };
    plant(&folder.root, Fault::Kill(calls));
    folder.run(least, &random_options(&folder, seed));
}

#[test]
fn a_rerun_equals_a_run_from_nothing() {
    if let Ok(numbers) = std::env::var("KILL") {
        return run_until_killed(&numbers);
    }
    let count = std::env::var("FLUME_HISTORIES").map_or(1, |count| count.parse().unwrap());
    let mut reused = 0;
    for (seed, kind) in (0..).zip(Kind::ALL.repeat(count)) {
        println!("seed {seed}");
        let (folder, rng, mut least) = (Folder::new(kind), &mut Rng::with_seed(seed), 0);
        for _ in 0..STEPS {
            (0..rng.u8(..4)).for_each(|_| change_input(&folder, rng));
            match rng.u8(..10) {
                0 => least = rng.u64(..3),
                1 | 2 => damage(&folder, rng),
                3 => kill(&folder, least, rng),
                4 | 5 => {
                    plant(&folder.root, Fault::Error(rng.u64(..400)));
                    let options = random_options(&folder, rng.u64(..));
                    let error = kind.run(&folder.root, "out", least, &options).err();
                    assert!(error.is_none_or(|it| it.to_string().contains("a planted fault")));
                }
                _ => {}
            }
            let report = folder.check(least, &random_options(&folder, rng.u64(..))).report;
            reused += report.stages.iter().map(|stage| stage.files_reused).sum::<u64>();
        }
        assert_eq!(folder.check(least, &folder.options()).calls, 0, "{kind:?}");
    }
    assert!(reused > (count * Kind::ALL.len() * STEPS) as u64, "{reused}");
}
