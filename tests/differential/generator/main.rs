//! Writes one program for each seed in `DIFFERENTIAL_SEEDS`, a list such as `0 1 2`.

mod expressions;
mod files;
mod functions;
mod late_writers;
mod promises;
mod scope;
mod statements;
mod steps;

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use scope::Generator;

const PARTS: u64 = 4;
const PASSES: [&str; 7] = [
    "sink_flattens",
    "lift_combiners",
    "fusion_blocks",
    "fuse",
    "mscr",
    "push_filters",
    "prune_fields",
];

fn seeds() -> Vec<u64> {
    println!("cargo::rerun-if-env-changed=DIFFERENTIAL_SEEDS");
    // The default is small because `cargo clippy --workspace` compiles these too.
    let text = env::var("DIFFERENTIAL_SEEDS").unwrap_or_else(|_| "0 1 2 3".to_owned());
    text.split_whitespace().map(|seed| seed.parse().expect("a seed is a number")).collect()
}

/// Compiling is most of a seed's cost, so each is planned only one way.
fn skipped_passes(seed: u64) -> String {
    match seed % 5 {
        3 => PASSES[(seed / 5) as usize % PASSES.len()].to_owned(),
        4 => PASSES.join(", "),
        _ => String::new(),
    }
}

/// A module that holds the same functions as plain Rust over the model, and inside `pipeline!`.
fn program(seed: u64) -> String {
    let (functions, skipped) = (Generator::new(seed).functions(), skipped_passes(seed));
    let model = functions.concat().replace("/*", "").replace("*/", "");
    let attribute =
        if skipped.is_empty() { String::new() } else { format!("#[plan(skip({skipped}))]\n") };
    let planned: String = functions.iter().flat_map(|text| [&attribute[..], text]).collect();
    format!(
        "mod planned {{
use flume_differential::{{functions::*, records::*}};
use flume_runtime::{{Row, agg, pipeline}};
pipeline! {{\n{planned}}}
}}
mod model {{
use flume_differential::{{functions::*, model::*, records::*}};
{model}}}
pub const PROGRAM: super::Program = super::Program {{
    seed: {seed},
    file: file!(),
    model: model::job,
    planned: |out, p, options| planned::job(out, p).run_with(options),
}};
"
    )
}

fn main() -> std::io::Result<()> {
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let seeds = seeds();
    for part in 0..PARTS {
        let (mut modules, mut list) = (String::new(), String::new());
        for &seed in seeds.iter().filter(|&seed| seed % PARTS == part) {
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
