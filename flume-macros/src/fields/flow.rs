//! Follows each source's records through the operators and the datasets of a function.

use std::collections::{BTreeMap, BTreeSet};

use flume_plan::graph::NodeId;

use super::closures::Interpreter;
use super::holding::Holding;
use super::places::{Container, PlaceId, Places, Use};
use crate::program::{
    Aggregator, Apply, Argument, Code, Dataset, Driver, Element, Fact, Flow, Gives, Join, OpId,
    Order, OrderBy, Program, RegionId, Root, Takes, Ty, View, Work, Write,
};
use crate::syntax::record_types::can_be_repeated;

/// What the closures of a function read.
#[derive(Default)]
pub struct Followed {
    pub places: Places,
    pub sources: Vec<Source>,
    /// For each side of a group or a join, its values as they come out.
    pub shuffled: BTreeMap<Dataset, Holding>,
    /// Datasets that have a reader or a writer which the others' findings do not cover.
    pub exposed: BTreeSet<Dataset>,
}

/// One stage's read of a source that deserializes its records.
pub struct Source {
    pub at: (RegionId, NodeId),
    pub op: OpId,
    pub record: Ty,
    pub place: PlaceId,
}

struct Follower<'p> {
    program: &'p Program,
    found: Followed,
    written: BTreeMap<Dataset, Holding>,
    read: BTreeSet<Dataset>,
    /// A `sample` after a shuffle draws by a digest of the whole record. A transform's may be its caller's.
    may_sample: bool,
    /// The operator that is being followed.
    by: Use,
}

pub fn follow(program: &Program) -> Followed {
    let gives_records =
        |op: OpId| matches!(program.ops[op].work, Work::Write(Write::Output { .. }));
    let mut follower = Follower {
        program,
        found: Followed::default(),
        written: BTreeMap::new(),
        read: BTreeSet::new(),
        may_sample: program.samples_anywhere() || program.op_ids().any(gives_records),
        by: Use::new("", proc_macro2::Span::call_site()),
    };
    (0..program.regions.len()).for_each(|region| follower.region(RegionId(region)));
    let Follower { mut found, written, read, .. } = follower;
    for op in program.op_ids() {
        if let Work::Driver(Driver::Assign { to, from }) = &program.ops[op].work {
            found.exposed.extend(from.iter().chain([to]));
        }
    }
    found.exposed.extend(written.keys().filter(|dataset| !read.contains(dataset)));
    for op in program.op_ids() {
        for dataset in program.writes(op).iter().filter(|it| found.exposed.contains(it)) {
            let by =
                Use::new("a collection that a loop or a branch passes on", program.ops[op].span);
            written.get(dataset).map(|value| found.places.read_all(value, &by));
        }
    }
    found
}

impl Follower<'_> {
    fn region(&mut self, region: RegionId) {
        let graph = &self.program.plan(region).graph;
        let mut outputs = vec![Vec::<Holding>::new(); graph.nodes.len()];
        for id in graph.topological_order() {
            let (node, op) = (&graph.nodes[id], &self.program.ops[graph.nodes[id].op]);
            let name = op.label.map(|label| &self.program.outline.operators[label].kind);
            self.by = Use::new(name.map_or("an operator".into(), |it| format!("`{it}`")), op.span);
            let input = node.inputs.iter().fold(Holding::Nothing, |others, port| {
                let value = outputs[port.node].get(port.output).cloned().unwrap_or_default();
                self.found.places.either(others, value, &self.by)
            });
            outputs[id] = match &op.work {
                Work::Root(root) => vec![self.root(root, (region, id), node.op)],
                Work::Flatten => vec![input],
                Work::Element(_) if input.is_nothing() => Vec::new(),
                Work::Element(element) => self.element(element, input, node.sites.len()),
                Work::Write(write) => vec![self.write(write, input)],
                Work::Part { .. } | Work::Driver(_) => vec![self.read_all(&input)],
            };
        }
    }

    fn read_all(&mut self, value: &Holding) -> Holding {
        self.found.places.read_all(value, &self.by)
    }

    fn call(&mut self, function: &Code, arguments: &[&Holding]) -> Holding {
        let arguments = arguments.iter().copied().cloned().collect();
        Interpreter::new(&mut self.found.places).call(&function.expr, arguments)
    }

    /// Calls a closure whose result is compared, hashed or dropped.
    fn look_at(&mut self, function: &Code, arguments: &[&Holding]) {
        let result = self.call(function, arguments);
        self.read_all(&result);
    }

    fn order(&mut self, order: &Order, element: &Holding) {
        match &order.by {
            OrderBy::Element { .. } => _ = self.read_all(element),
            OrderBy::Key { key, .. } => self.look_at(key, &[element]),
            OrderBy::Comparison(compare) => self.look_at(compare, &[element, element]),
        }
    }

    fn root(&mut self, root: &Root, at: (RegionId, NodeId), op: OpId) -> Holding {
        match root {
            // A reject shows its whole row.
            &Root::Source { record: Some(record), with_file, with_rejects: false, .. } => {
                let place = self.found.places.record(self.struct_name(record));
                self.found.sources.push(Source { at, op, record, place });
                let record = Holding::one_of([place]);
                if with_file { record.keyed() } else { record }
            }
            Root::Source { .. } | Root::Input(_) => Holding::Nothing,
            Root::Load(dataset)
            | Root::Stashed(dataset)
            | Root::Gather(dataset, _)
            | Root::Sorted(dataset, ..) => self.load(*dataset),
            Root::FirstOfKeys(side) => self.load(side.dataset),
            Root::Groups { sides, view } => {
                let sides = Vec::from_iter(sides.iter().map(|side| self.shuffled(side.dataset)));
                let each = |side: &Holding| side.clone().within(Container::Iterator);
                let maybe = |side: &Holding| side.clone().within(Container::Option);
                match view {
                    View::Group => each(&sides[0]),
                    View::Cogroup => Holding::tuple(Vec::from_iter(sides.iter().map(each))),
                    View::Join(Join::Inner) => Holding::tuple(sides),
                    View::Join(Join::Left) => Holding::tuple([sides[0].clone(), maybe(&sides[1])]),
                    View::Join(Join::Full) => Holding::tuple([maybe(&sides[0]), maybe(&sides[1])]),
                    View::Join(Join::Semi | Join::Anti) => sides[0].clone(),
                }
                .keyed()
            }
        }
    }

    /// The name in `read_csv::<Name>`, if the type is written out in full.
    fn struct_name(&self, record: Ty) -> Option<syn::Ident> {
        let written = self.program.ops.iter().find_map(|op| match &op.work {
            Work::Driver(Driver::Infer(Fact::Annotated(ty, written))) if *ty == record => {
                Some(written)
            }
            _ => None,
        });
        let tokens = quote::ToTokens::to_token_stream(written?);
        syn::parse2::<syn::Type>(tokens.clone()).ok().filter(can_be_repeated)?;
        let path = syn::parse2::<syn::Path>(tokens).ok()?;
        Some(path.segments.last()?.ident.clone())
    }

    fn load(&mut self, dataset: Dataset) -> Holding {
        self.read.insert(dataset);
        self.written.get(&dataset).cloned().unwrap_or_default()
    }

    /// Each record gets a place of its own, which learns what is read from here on.
    fn shuffled(&mut self, dataset: Dataset) -> Holding {
        fn renewed(value: Holding, places: &mut Places) -> Holding {
            match value {
                Holding::OneOf(upstream) => {
                    Holding::one_of([places.shuffled(upstream.into_iter().collect())])
                }
                Holding::Tuple(elements) => {
                    Holding::Tuple(elements.into_iter().map(|it| renewed(it, places)).collect())
                }
                Holding::Nothing | Holding::In(..) => value,
            }
        }
        let written = self.load(dataset);
        let Followed { shuffled, places, .. } = &mut self.found;
        shuffled.entry(dataset).or_insert_with(|| renewed(written, places)).clone()
    }

    fn store(&mut self, dataset: Dataset, value: Holding) {
        let places = &mut self.found.places;
        if self.may_sample {
            places.read_all(
                &value,
                &Use { what: format!("{}, which a `sample` may follow", self.by.what), ..self.by },
            );
        }
        if self.read.contains(&dataset) {
            self.found.exposed.insert(dataset);
        }
        value.places().into_iter().for_each(|place| places.send(place));
        let before = self.written.remove(&dataset).unwrap_or_default();
        self.written.insert(dataset, places.either(before, value, &self.by));
    }

    fn write(&mut self, write: &Write, input: Holding) -> Holding {
        match write {
            Write::Shuffle { side, whole: false, .. } => {
                let [key, value] = self.found.places.halves(input, &self.by);
                self.read_all(&key);
                self.store(side.dataset, value);
            }
            Write::Store(dataset) | Write::Spread(dataset, _) => self.store(*dataset, input),
            Write::DropRepeats { side, key } => {
                self.look_at(key, &[&input]);
                self.store(side.dataset, input);
            }
            Write::Stash { rows: dataset, order, .. } | Write::Ranges { dataset, order, .. } => {
                self.order(order, &input);
                self.store(*dataset, input);
            }
            Write::Partial { shape: None, .. } => {}
            Write::Shuffle { .. }
            | Write::Partial { .. }
            | Write::Sink { .. }
            | Write::Output { .. } => {
                self.read_all(&input);
            }
        }
        Holding::Nothing
    }

    fn element(&mut self, element: &Element, input: Holding, outputs: usize) -> Vec<Holding> {
        let output = match element {
            Element::Apply(apply) => self.apply(apply, input),
            Element::Own { .. } | Element::Take { .. } | Element::Gate(_) => input,
            Element::Filter(function) | Element::Inspect(function) => {
                self.look_at(function, &[&input]);
                input
            }
            Element::ParallelDo { function, emitters } => {
                let mut body = Interpreter::new(&mut self.found.places);
                body.emitted = emitters.iter().map(|it| (it.clone(), Holding::Nothing)).collect();
                body.call(&function.expr, vec![input]);
                return body.emitted.into_iter().map(|(_, value)| value).collect();
            }
            Element::SplitResults => return vec![self.found.places.items(input, &self.by)],
            Element::SortValues(order) => {
                let value = self.value_of_group(input.clone());
                self.order(order, &value);
                input
            }
            Element::Combine(aggregation) => {
                let value = self.value_of_group(input);
                self.combine(&aggregation.aggregator, value).keyed()
            }
            Element::Encode(_) | Element::Decode(_) | Element::Sample(_) => self.read_all(&input),
        };
        vec![output; outputs]
    }

    fn value_of_group(&mut self, group: Holding) -> Holding {
        let [_, values] = self.found.places.halves(group, &self.by);
        self.found.places.items(values, &self.by)
    }

    fn combine(&mut self, aggregator: &Aggregator, value: Holding) -> Holding {
        if let Aggregator::Builtin("Reduce", arguments) = aggregator
            && let [Argument::Function(_, _, function)] = &arguments[..]
        {
            // The result is combined again, so it must hold nothing that the values do not.
            let result = self.call(function, &[&value, &value]);
            if self.found.places.either(value.clone(), result.clone(), &self.by) == value {
                return value;
            }
            self.read_all(&result);
        }
        self.read_all(&value)
    }

    fn apply(&mut self, apply: &Apply, input: Holding) -> Holding {
        let result = match (apply.flow, apply.takes) {
            (_, Takes::Half(half)) => self.found.places.halves(input, &self.by)[half].clone(),
            (Flow::Unknown, _) => self.read_all(&input),
            (Flow::Mapped, _) => self.call(&apply.code[0], &[&input]),
            (Flow::MappedWithState, _) => self.call(&apply.code[1], &[&Holding::Nothing, &input]),
            (Flow::Keyed, _) => Holding::tuple([self.call(&apply.code[0], &[&input]), input]),
            (Flow::Numbered, _) => input.keyed(),
            (Flow::ValueMapped, _) => {
                let [key, value] = self.found.places.halves(input, &self.by);
                Holding::tuple([key, self.call(&apply.code[0], &[&value])])
            }
        };
        if apply.gives == Gives::One { result } else { self.found.places.items(result, &self.by) }
    }
}
