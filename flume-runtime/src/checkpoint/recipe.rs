//! All that a dataset was made from.

use std::sync::{LazyLock, Mutex};

use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use flume_core::choices::Choice;
use flume_core::dataset::Dataset;
use flume_core::digest::digest_of;
use flume_core::lock;
use flume_core::options::{RunOptions, RunnerKind};
use flume_core::stage::{Captured, Captures, Input, Product, SourceFiles, Stage};
use flume_io::checkpoint::{NotReusable, Recipe};
use flume_plan::description::Description;

/// The recipe of what each batch so far has added to a dataset.
type Additions = Mutex<Vec<Result<Recipe, NotReusable>>>;

/// Remembers that a batch has added records to `dataset`, for the recipes of its readers.
pub(super) fn note_addition(dataset: &Dataset, recipe: &Result<Recipe, NotReusable>) {
    lock(dataset.attached::<Additions>()).push(recipe.clone());
}

/// A digest of the running binary, the job's plan and the layout of its saved rows.
pub(super) fn program(plan: &Description, options: &RunOptions) -> Result<u128, NotReusable> {
    static BINARY: LazyLock<std::io::Result<u128>> = LazyLock::new(|| {
        // A rebuild may have replaced the file since this process started.
        let path = if cfg!(target_os = "linux") {
            "/proc/self/exe".into()
        } else {
            std::env::current_exe()?
        };
        let (file, mut hasher) = (std::fs::File::open(path)?, Xxh3::new());
        std::io::copy(&mut std::io::BufReader::with_capacity(128 << 10, file), &mut hasher)?;
        Ok(hasher.digest128())
    });
    // One sort cannot order rows that have keys among rows that lack them.
    let has_sort_keys = options.chooses(Choice::SortByKeyBytes, true);
    let layout = (has_sort_keys, options.runner == RunnerKind::Local);
    match &*BINARY {
        Ok(binary) => Ok(binary ^ digest_of(&(plan, layout)).unwrap_or_default()),
        Err(cause) => Err(format!("the program's own file cannot be read: {cause}")),
    }
}

type Recipes = Vec<Result<Recipe, NotReusable>>;

/// The recipe of each stage and of each product. `known` has a place for each stage, with the recipe
/// that [`of_windows`] gave it.
pub(super) fn of_all(
    plan: &Description,
    program: u128,
    stages: &[Stage<'_>],
    products: &[Product],
    known: Vec<Option<Result<Recipe, NotReusable>>>,
) -> (Recipes, Recipes) {
    let mut tracer = Tracer { plan, program, stages, products, known };
    let of_stages = (0..stages.len()).map(|index| tracer.of_stage(index)).collect();
    (of_stages, products.iter().map(|product| tracer.of_product(product)).collect())
}

/// Follows datasets back to their writers, visiting each stage once.
struct Tracer<'a> {
    plan: &'a Description,
    program: u128,
    stages: &'a [Stage<'a>],
    products: &'a [Product],
    known: Vec<Option<Result<Recipe, NotReusable>>>,
}

impl Tracer<'_> {
    fn of_product(&mut self, product: &Product) -> Result<Recipe, NotReusable> {
        let mut recipe = Recipe::default();
        for &(writer, output) in &product.writers {
            recipe.0.extend(self.of_stage(writer)?.0);
            recipe.add("the plan", u128::from(self.stages[writer].id) << 64 | output as u128);
        }
        Ok(recipe)
    }

    fn of_stage(&mut self, index: usize) -> Result<Recipe, NotReusable> {
        let recipe = self.known[index].take().unwrap_or_else(|| self.trace(&self.stages[index]));
        self.known[index].insert(recipe).clone()
    }

    fn trace(&mut self, stage: &Stage<'_>) -> Result<Recipe, NotReusable> {
        // A sink changes nothing that its stage hands on.
        let (mut recipe, _) = of_code(self.plan, self.program, stage)?;
        if let Input::Source(source) = stage.input {
            let files = source.fingerprint().ok_or("nobody can tell whether its source changed")?;
            add_input(&mut recipe, &files);
        }
        for dataset in stage.input_datasets() {
            let made = self.of_input(dataset).ok().and_then(|recipe| digest_of(&recipe));
            let made = made.ok_or("it follows a stage that cannot be reused")?;
            recipe.add("an earlier stage", made);
        }
        Ok(recipe)
    }

    fn of_input(&mut self, dataset: &Dataset) -> Result<Recipe, NotReusable> {
        let mut additions = lock(dataset.attached::<Additions>()).clone();
        let product = self.products.iter().find(|product| product.dataset.is(dataset));
        additions.extend(product.map(|product| self.of_product(product)));
        let additions: Vec<Recipe> = additions.into_iter().collect::<Result<_, _>>()?;
        Ok(Recipe(additions.into_iter().flat_map(|recipe| recipe.0).collect()))
    }
}

fn add_input(recipe: &mut Recipe, fingerprint: &[u8]) {
    recipe.add("the input", xxh3_128(fingerprint));
}

/// For a stage that can be run a window at a time: the recipe of the whole stage, and then that of its
/// windows with the files that this leaves out.
pub(super) fn of_windows<'a>(
    plan: &Description,
    program: u128,
    stage: &Stage<'a>,
) -> Option<(Recipe, (Recipe, SourceFiles<'a>))> {
    let Input::Source(source) = stage.input else { return None };
    let (mut recipe, sinks) = of_code(plan, program, stage).ok()?;
    let mut whole = recipe.clone();
    sinks
        .into_iter()
        .try_for_each(|sink| sink.map(|it| recipe.add("how an output is written", it)))?;
    let source = source.files().filter(|source| !source.files.is_empty())?;
    recipe.add("the source's options or columns", source.settings);
    add_input(&mut whole, &source.fingerprint());
    Some((whole, (recipe, source)))
}

/// The recipe of what a stage does to any input, and the digests of its sinks.
fn of_code(
    plan: &Description,
    program: u128,
    stage: &Stage<'_>,
) -> Result<(Recipe, Vec<Option<u128>>), NotReusable> {
    let operators = plan.stages.get(stage.id as usize).into_iter().flat_map(|it| &it.operators);
    if let Some(operator) = operators.map(|&at| &plan.operators[at]).find(|it| it.may_vary) {
        return Err(format!("`{}` may give other rows in each run", operator.kind));
    }
    let mut recipe = Recipe::default();
    recipe.add("the program", program);
    let mut captures = Captures::default();
    (stage.captures)(&mut captures);
    if captures.incomplete {
        return Err(
            "it may use variables from around the `pipeline!`; make the job a `fn`".to_owned()
        );
    }
    for (name, captured) in captures.variables {
        // What the user did not name has a description instead.
        let name = if name.contains(' ') { name.to_owned() } else { format!("`{name}`") };
        match captured {
            Captured::Value(digest) => recipe.add(&name, digest),
            Captured::Lossy => {
                return Err(format!(
                    "serde may lose part of {name}, so it cannot be compared; derive \
                     `Deserialize` and `PartialEq` for it, and skip no field that has a value"
                ));
            }
            // What is derived from unchanged variables may still have been read from a changed file.
            Captured::Derived | Captured::Opaque => {
                return Err(format!("{name} does not serialize, so it cannot be compared"));
            }
        }
    }
    Ok((recipe, captures.sinks))
}
