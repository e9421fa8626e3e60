//! Whatever the input, the macro ends, does not panic and gives the same tokens each time.

use std::panic::catch_unwind;

use fastrand::Rng;
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::quote;

const MUTANTS: u64 = 150;
/// The stack that rustc gives a macro.
const STACK: usize = 8 << 20;

const SAMPLES: [&str; 5] = [
    r#"#[plan(max_mscrs = 3, skip(fuse))]
    pub fn word_count(input: &str, output: &str, least: usize) -> Vec<(String, u64)> {
        let counts = read_lines(input).flat_map(|l| l.split(' ')).filter(|w| w.len() > least).count();
        counts.write_csv(output).header(["word", "count"]).partition_by(|r| format!("{least}"));
        counts.top_by_key(10, |(_, n)| *n)
    }"#,
    r#"fn halves<T: Clone>(all: PCollection<T>, f: impl Fn(&T) -> bool) -> (PCollection<T>, u64) {
        let (yes, no) = all.partition(|x| f(x));
        (yes, no.len())
    }
    fn job(path: &str) -> u64 {
        let (rows, rejects) = read_csv::<(u64, u64)>(path).delimiter(b';').with_rejects();
        rejects.write(Log::new(path)?);
        let (some, others) = halves(rows, |row| row.0 > 1);
        some.cogroup(some, rows).try_map(|(k, _)| Ok(k + others)).sort().take(3).sum()
    }"#,
    r"fn ranks(links: Vec<(u32, u32)>, rounds: u32, debug: Option<&str>) -> f64 {
        let links = from_iter(links);
        let mut ranks = links.map_values(|_| 1.0);
        let mut change = 0.0;
        'rounds: for round in 0..rounds {
            let next = links.join(ranks).values().group_by_key().combine_values(|a, b| a + b);
            change = next.left_join(ranks).map(|(_, (a, _))| a).sum();
            ranks = next;
            while ranks.len() > 9 { if change < 0.1 { break 'rounds; } else { continue; } }
        }
        if let Some(path) = debug { ranks.write_jsonl(path); }
        change
    }",
    r"fn arms(mode: u8) -> (u64, Option<u8>) {
        let mut scale = 2;
        let (a, b) = from_iter(0..9).parallel_do(|x, a, b| { a(x * scale); b(x) });
        scale += 1;
        let chosen = match mode { 0 => a, n if n > 3 => { let m = n; b.map(move |x| x + m) } _ => return (0, None) };
        let both = if scale > 2 { flatten([chosen, a]) } else { chosen.reshuffle() };
        (both.map_init(|| 0, |s, x| x).aggregate(agg::fold(0, |a, x| a + x, |a, b| a + b)), both.max())
    }",
    r"let total = from_iter(0..limit).sample(0.5, 1).sum();
    let Some(n) = first else { return 0 };
    from_iter(0..n).key_by(|x| x % total).group_by_key().sort_values().keys().distinct().len()",
];

fn expand(block: &TokenStream) -> String {
    super::expand(quote!(flume_runtime { #block })).to_string()
}

fn leaves(tokens: TokenStream, all: &mut Vec<TokenTree>) {
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            leaves(group.stream(), all);
        }
        all.push(token);
    }
}

/// Applies `edit` to the list that holds the token numbered `target`, in the order of `leaves`.
fn edited(
    tokens: TokenStream,
    target: &mut isize,
    edit: &mut dyn FnMut(&mut Vec<TokenTree>, usize),
) -> TokenStream {
    let (mut list, mut found): (Vec<TokenTree>, _) = (tokens.into_iter().collect(), None);
    for (index, token) in list.iter_mut().enumerate() {
        if let TokenTree::Group(group) = token {
            *group = Group::new(group.delimiter(), edited(group.stream(), target, edit));
        }
        found = found.or((*target == 0).then_some(index));
        *target -= 1;
    }
    found.into_iter().for_each(|index| edit(&mut list, index));
    list.into_iter().collect()
}

fn samples() -> impl Iterator<Item = (TokenStream, Vec<TokenTree>)> {
    SAMPLES.iter().map(|sample| {
        let (tokens, mut all): (TokenStream, _) = (sample.parse().unwrap(), Vec::new());
        leaves(tokens.clone(), &mut all);
        (tokens, all)
    })
}

fn assert_survives(block: &TokenStream) {
    let output = catch_unwind(std::panic::AssertUnwindSafe(|| expand(block)));
    let output = output.unwrap_or_else(|_| panic!("the macro panicked on: {block}"));
    assert!(!output.contains("fault in Flume"), "the planner failed on: {block}");
}

#[test]
fn the_same_source_gives_identical_tokens() {
    for (sample, _) in samples() {
        let first = expand(&sample);
        assert!(!first.contains("compile_error"), "{first}");
        assert_eq!(first, expand(&sample));
    }
}

#[test]
fn half_typed_code_does_not_panic() {
    for (sample, all) in samples() {
        for mut target in 0..all.len() as isize {
            assert_survives(&edited(sample.clone(), &mut target, &mut Vec::truncate));
        }
    }
}

#[test]
fn mutated_code_does_not_panic() {
    let samples: Vec<_> = samples().collect();
    let everything: Vec<&TokenTree> = samples.iter().flat_map(|(_, all)| all).collect();
    for seed in 0..MUTANTS {
        for (sample, own) in &samples {
            let (mut rng, mut mutant) = (Rng::with_seed(seed), sample.clone());
            for _ in 0..rng.u32(1..3) {
                let mut target = rng.usize(..own.len()) as isize;
                mutant = edited(mutant, &mut target, &mut |list, at| {
                    // A token of the same sort usually still parses, and so gets further.
                    let sort = std::mem::discriminant(&list[at]);
                    let alike = |token: &&TokenTree| std::mem::discriminant(*token) == sort;
                    let pool = if rng.bool() { own.iter().collect() } else { everything.clone() };
                    let other = rng.choice(pool.into_iter().filter(alike).collect::<Vec<_>>());
                    match (rng.u32(..8), other.cloned()) {
                        (0, _) | (_, None) => _ = list.remove(at),
                        (1, Some(other)) => list.insert(at, other),
                        (2, _) => _ = list.drain(at..rng.usize(at..list.len())),
                        (_, Some(other)) => list[at] = other,
                    }
                });
            }
            assert_survives(&mutant);
        }
    }
}

/// Expands a job that has a collection `c`, and says whether it was refused.
fn is_refused(body: String) -> bool {
    let source = format!("fn job(p: bool) -> u64 {{ let mut c = from_iter(0..9); {body} }}");
    let expansion = move || expand(&source.parse().unwrap()).contains("compile_error");
    std::thread::Builder::new().stack_size(STACK).spawn(expansion).unwrap().join().unwrap()
}

#[test]
fn deep_code_is_planned_or_refused() {
    let shapes = [
        ("", "(", "c.len()", ")"),
        ("", "{", "c.len()", "}"),
        ("", "if p {", "c.len()", "} else { 0 }"),
        ("", "if p { 0 } else ", "{ c.len() }", ""),
        ("", "loop { ", "c.write_lines(p);", "break; }"),
        ("", "match p { _ => ", "c.len()", "}"),
        ("", "- ", "c.len()", ""),
        ("", "1 + ", "c.len()", ""),
        ("let c = ", "flatten([", "c", "])"),
        ("c", ".map(|x| x)", ".len()", ""),
        ("c", ".flat_map(|x| [x])", ".len()", ""),
        ("c.len()", " as u64", "", ""),
        ("c.len()", "?", "", ""),
        ("c.len(); f", "()", "", ""),
        ("c.len(); ", "|| ", "0", ""),
        ("c.len(); ", "a = ", "0", ""),
        ("c.len(); let x: ", "Vec<", "u8", ">"),
        ("c.len(); let x: ", "fn() -> ", "u8;", ""),
        ("c.len(); let ", "x @ ", "_ = 0;", ""),
        ("c.len(); ", "if ", "p", " {}"),
        ("c.len(); ", "m!(", "p", ")"),
    ];
    for (start, open, middle, close) in shapes {
        let nested = |depth| [start, &open.repeat(depth), middle, &close.repeat(depth)].concat();
        for depth in [30, 950] {
            is_refused(nested(depth));
        }
        assert!(is_refused(nested(3000)), "{open}");
    }
}

#[test]
fn long_code_is_planned_or_refused() {
    let statements = [
        "let c = c.map(|x| x);",
        "let c = c.flat_map(|x| [x]);",
        "let c = c.parallel_do(|x, emit| { emit(x) });",
        "let c = c.parallel_do(|x, emit| { emit(x); emit(x) });",
        "let c = flatten([c, c]);",
        "let c = flatten([c, from_iter(0..1)]);",
        "let c = c.distinct();",
        "let n = c.len(); let c = c.map(|x| x + n);",
        "let c = { c.filter(|x| p) };",
        "if p { c = c.map(|x| x); }",
        "while p { c = c.map(|x| x); }",
    ];
    for statement in statements {
        assert!(!is_refused(statement.repeat(60) + "c.len()"), "{statement}");
    }
    for statement in [statements[0], statements[6], statements[10]] {
        assert!(is_refused(statement.repeat(5000) + "c.len()"), "{statement}");
    }
    // Few enough steps, but their code would nest too deeply or be copied too often.
    for statement in [statements[1], statements[2], statements[5]] {
        assert!(is_refused(statement.repeat(400) + "c.len()"), "{statement}");
    }
}

#[test]
fn a_transform_from_another_version_is_a_compile_error() {
    let job = quote!(
        fn job() -> u64 {
            words(from_iter(["a"])).len()
        }
    );
    let expansion = super::expand(quote!(flume_runtime { use other::words; #job } "words" "{}"));
    let expansion = expansion.to_string();
    assert!(expansion.contains("compile_error") && expansion.contains("another version of Flume"));
}
