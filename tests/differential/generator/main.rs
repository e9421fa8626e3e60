//! Writes one program for each seed in `DIFFERENTIAL_SEEDS`, a range such as `0..200`.

mod expressions;
mod scope;
mod statements;
mod steps;

use std::fmt::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::{env, fs};

use scope::Generator;

const PARTS: u64 = 4;
const ALL_PASSES: &str = "sink_flattens, lift_combiners, fusion_blocks, fuse, mscr";

fn seeds() -> Range<u64> {
    println!("cargo::rerun-if-env-changed=DIFFERENTIAL_SEEDS");
    // The default is small because `cargo clippy --workspace` compiles these too.
    let text = env::var("DIFFERENTIAL_SEEDS").unwrap_or_else(|_| "0..4".to_owned());
    let bounds = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    bounds.expect("DIFFERENTIAL_SEEDS is a range such as 0..200")
}

/// The passes that each copy of a program skips: none, all, and for one seed in four a single one.
fn variants(seed: u64) -> Vec<&'static str> {
    let single = ALL_PASSES.split(", ").cycle().nth((seed / 4 % 5) as usize);
    ["", ALL_PASSES].into_iter().chain(single.filter(|_| seed % 4 == seed / 4 % 4)).collect()
}

/// A module that holds the same functions as plain Rust over the model, and inside `pipeline!`.
fn program(seed: u64) -> String {
    let functions = Generator::new(seed).functions();
    let model = functions.concat().replace("/*", "").replace("*/", "");
    let mut text =
        format!("mod model {{\nuse flume_differential::{{functions::*, model::*}};\n{model}}}\n");
    let mut list = String::new();
    for (index, skipped) in variants(seed).into_iter().enumerate() {
        let attribute =
            if skipped.is_empty() { String::new() } else { format!("#[plan(skip({skipped}))]\n") };
        let functions: String = functions.iter().flat_map(|text| [&attribute[..], text]).collect();
        let imports = "use flume_differential::functions::*;\nuse flume_runtime::{agg, pipeline};";
        _ = writeln!(text, "mod planned{index} {{\n{imports}\npipeline! {{\n{functions}}}\n}}");
        let run = format!(
            "|lines, out, p, options| planned{index}::job(lines, out, p).run_with(options)"
        );
        _ = write!(list, "({skipped:?}, {run}),");
    }
    let fields = format!("seed: {seed}, file: file!(), model: model::job, planned: &[{list}]");
    text + &format!("pub const PROGRAM: super::Program = super::Program {{ {fields} }};\n")
}

fn main() -> std::io::Result<()> {
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let seeds = seeds();
    for part in 0..PARTS {
        let (mut modules, mut list) = (String::new(), String::new());
        for seed in seeds.clone().filter(|seed| seed % PARTS == part) {
            fs::write(folder.join(format!("seed_{seed}.rs")), program(seed))?;
            _ = writeln!(modules, "#[allow(unused, clippy::all)]\nmod seed_{seed};");
            _ = write!(list, "seed_{seed}::PROGRAM,");
        }
        let main = format!("fn main() -> std::process::ExitCode {{ check(&[{list}]) }}");
        let imports = "#[allow(unused)]\nuse flume_differential::{Program, check};";
        fs::write(folder.join(format!("part_{part}.rs")), format!("{imports}\n{modules}{main}\n"))?;
    }
    Ok(())
}
