//! The operators that programs are made of, as templates.
//!
//! `@` is the input. `$s` is a scalar in scope, `$l` a lookup, `$k` a small modulus, and `$m`
//! sometimes `move`. `$N`, `$P`, `$S`, `$W` and `$I` are other collections, by their kind's initial, and
//! `$J` is pairs few enough to join. Only the model sees the text inside `/* */`: it stands for
//! what the macro can tell from syntax or types and a plain method cannot.

use crate::scope::Kind::{self, Groups, Items, Numbers, Pairs, Strings, Words};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Keeps the order, and gives no more rows than it takes.
    Keeps,
    /// Keeps the order, and may double the rows.
    Grows,
    /// Like `Keeps`, but its result is known only if the input has an order.
    NeedsOrder,
    Sorts,
    Shuffles,
    /// Gives at most one row for each key.
    Reduces,
    Joins,
}

use Effect::{Grows, Joins, Keeps, NeedsOrder, Reduces, Shuffles, Sorts};

pub type Step = (Kind, Kind, Effect, &'static str);

/// The first step listed between two kinds is the one that converts.
#[rustfmt::skip]
pub const STEPS: &[Step] = &[
    (Numbers, Pairs, Keeps, "@.key_by(|x| x % $k)"),
    (Numbers, Strings, Keeps, r#"@.map(|x| format!("w{} {$s}", x % $k))"#),
    (Numbers, Items, Keeps, "@.map(Item::new)"),
    (Numbers, Numbers, NeedsOrder, "@.take($k)"),
    (Numbers, Numbers, NeedsOrder, "@.filter(|x| x % 3 != 0).take($s as usize % 50)"),
    (Numbers, Numbers, Keeps, "@.sample(1.0, $s)"),
    (Numbers, Numbers, Keeps, "@.map_init(Vec::new, |parts, x| { *parts = vec![x, $s]; hash(parts) % 1000 })"),
    (Numbers, Numbers, Keeps, r#"@.try_map_init(|| "7".parse::<u64>(), |seven, x| u64::try_from(i128::from(mix(x, *seven + $s))))"#),
    (Numbers, Numbers, Keeps, "@.chunks($k).flat_map(|chunk| chunk)"),
    (Numbers, Numbers, Keeps, "@.chunks(3).flat_map(|chunk| if (1..=3).contains(&chunk.len()) { chunk } else { vec![1; 9] })"),
    (Numbers, Numbers, NeedsOrder, "@.enumerate().map(|(index, x)| mix(index, x))"),
    (Numbers, Numbers, Shuffles, "@.enumerate().keys()"),
    (Numbers, Numbers, Shuffles, "@.enumerate().values()"),
    (Numbers, Numbers, Shuffles, "@.take($k).map(|_| $s)"),
    (Numbers, Numbers, Shuffles, "flatten([@.take($k), @.sample(0.5, $s), @]).distinct()"),
    (Numbers, Numbers, Keeps, "@.map($m|x| mix(x, $s))"),
    (Numbers, Numbers, Keeps, "@.map(scramble)"),
    (Numbers, Numbers, Keeps, "@.map(|p| mix(p, $s))"),
    (Numbers, Numbers, Keeps, "@.inspect(|_| count_call())"),
    (Numbers, Numbers, Keeps, "@.filter($m|x| (x + $s) % 4 != 0)"),
    (Numbers, Numbers, Keeps, "@.filter(|x| !$l.contains(x)).size_ratio(0.5)"),
    (Numbers, Numbers, Keeps, "@.filter_map(|x| { if x % 5 == 0 { return None; } Some(mix(x, $s)) })"),
    (Numbers, Numbers, Grows, "@.flat_map(|x| (0..x % 3).map(move |i| mix(x, i)))"),
    (Numbers, Numbers, Grows, "@.parallel_do(|x, emit| { emit(x); if x % 2 == 0 { emit(mix(x, $s)); } })"),
    (Numbers, Numbers, Shuffles, "flatten([@, $N])"),
    (Numbers, Numbers, Shuffles, "flatten([$N, @, $N])"),
    (Numbers, Numbers, Shuffles, "flatten([@, @])"),
    (Numbers, Numbers, Shuffles, "flatten([@.map(scramble), @.filter(|x| x % 2 == 0)])"),
    (Numbers, Numbers, Shuffles, "@.distinct()"),
    (Numbers, Numbers, Shuffles, "@.reshuffle()"),
    (Numbers, Numbers, Sorts, "@.sort()"),
    (Numbers, Numbers, Sorts, "@.sort_by(|a, b| b.cmp(a)).take($k)"),
    (Numbers, Numbers, Sorts, "@.sort_by_key(|x| (mix(*x, $s), *x))"),
    (Numbers, Pairs, Keeps, "@.map(|x| (x % $k, mix(x, $s)))"),
    (Numbers, Pairs, Reduces, "@.map(|x| x % $k).count()"),
    (Pairs, Numbers, Keeps, "@.map(|(k, v)| mix(k, v))"),
    (Pairs, Groups, Reduces, "@.group_by_key()"),
    (Pairs, Groups, Reduces, "@.map(|(k, v)| (v % $k, k)).group_by_key()"),
    (Pairs, Numbers, Keeps, "@.values()"),
    (Pairs, Numbers, Keeps, "@.keys()"),
    (Pairs, Pairs, Keeps, "@.map_values($m|v| mix(v, $s))"),
    (Pairs, Pairs, Keeps, "@.map(|(k, v)| (v % $k, k))"),
    (Pairs, Pairs, Keeps, "@.filter(|(k, v)| (k + v + $s) % 3 != 0)"),
    (Pairs, Pairs, Keeps, "@.inspect(|_| count_call())"),
    (Pairs, Pairs, Shuffles, "flatten([@, $P])"),
    (Pairs, Pairs, Shuffles, "flatten([@, @])"),
    (Pairs, Pairs, Sorts, "@.sort()"),
    (Pairs, Pairs, NeedsOrder, "@.take($k)"),
    (Pairs, Items, Joins, "@.map_values(Item::new).join($J).map(|(_, (item, id))| Item { id, ..item })"),
    (Pairs, Pairs, Reduces, "@.reduce_by_key(|a, b| a + b)"),
    (Pairs, Pairs, Reduces, "@.reduce_by_key(|a, b| (a + b) % ($s + 50))"),
    (Pairs, Pairs, Reduces, "@.map_values(odd).group_by_key().aggregate_values(agg::SkipNone(agg::Sum)).map_values(|sum| sum.unwrap_or($s))"),
    (Pairs, Pairs, Reduces, "@.map_values(|v| (v % 50, v)).group_by_key().aggregate_values((agg::Variance, agg::Count)).map_values(|(variance, n)| exactly(variance, n))"),
    (Pairs, Pairs, Reduces, "@.map_values(|v| (cents(v), v)).group_by_key().aggregate_values((agg::Mean, agg::Count)).map_values(|(mean, n)| total_cents(mean, n))"),
    (Pairs, Numbers, Reduces, "@.distinct_by_key(|(k, _)| *k).keys()"),
    (Pairs, Pairs, Joins, "@.join($J).map_values(|(a, b)| mix(a, b))"),
    (Pairs, Pairs, Joins, "@.left_join($J).map(|(k, row)| (k, hash(&row) % 1000))"),
    (Pairs, Pairs, Joins, "@.full_join($J).map_values(|row| mix(hash(&row), $s))"),
    (Pairs, Pairs, Shuffles, "@.join(@.reduce_by_key(u64::max)).map_values(|(a, b)| b - a)"),
    (Pairs, Pairs, Reduces, "@.join($J).map_values(|(a, b)| a ^ b).reduce_by_key(|a, b| (a + b) % 1000)"),
    (Pairs, Pairs, Joins, "@.join($J).map_values(|(a, b)| mix(a, b)).semi_join($N)"),
    (Pairs, Numbers, Shuffles, "@.join($J).take($k).map(|_| $s)"),
    (Pairs, Numbers, Joins, "@.join($J).enumerate().keys()"),
    (Pairs, Pairs, Keeps, "@.chunks($k).flat_map(|chunk| chunk)"),
    (Pairs, Pairs, Shuffles, "@.semi_join($N)"),
    (Pairs, Pairs, Shuffles, "@.anti_join($P.keys())"),
    (Pairs, Pairs, Reduces, "@.cogroup($P).map(|(k, (a, b))| (k, mix(a.sum(), b.len() as u64)))"),
    (Pairs, Pairs, Reduces, "@.cogroup/*_3*/($P, @).map_values(|(a, b, c)| mix(a.chain(b).sum(), c.len() as u64 + $s))"),
    (Groups, Pairs, Keeps, "@.map(|(k, values)| (k, mix(values.len() as u64, values.sum())))"),
    (Groups, Pairs, Keeps, "@.combine_values(|a, b| a + b)"),
    (Groups, Pairs, Keeps, "@.combine_values(|a, b| (a + b) % ($s + 50))"),
    (Groups, Pairs, Keeps, "@.aggregate_values(agg::Sum)"),
    (Groups, Pairs, Keeps, "@.aggregate_values(agg::Count)"),
    (Groups, Pairs, Keeps, "@.aggregate_values(agg::Top(2)).map_values(|top| hash(&top) % 1000)"),
    (Groups, Pairs, Keeps, "@.map_values(|values| values.map(|v| mix(v, $s)).sum::<u64>())"),
    (Groups, Pairs, Keeps, "@.sort_values().map_values(|values| values.fold($s, mix))"),
    (Groups, Numbers, Grows, "@.flat_map(|(k, values)| [values.clone().min(), values.max(), Some(k)]).filter_map(|x| x)"),
    (Strings, Numbers, Keeps, "@.map(|text| hash(&text) % 1000)"),
    (Strings, Words, Grows, "@.flat_map_ref(|text| text.split(' '))"),
    (Strings, Words, Keeps, "@.map_ref(|text| text.trim_start_matches('w'))"),
    (Strings, Strings, Keeps, r#"@.map(|text| text + &$s.to_string())"#),
    (Strings, Strings, Shuffles, "flatten([@, $S])"),
    (Strings, Strings, Shuffles, "flatten([$W/*.owned()*/, @])"),
    (Strings, Strings, Sorts, "@.sort()"),
    (Words, Numbers, Keeps, "@.map(|word| hash(&word) % 1000)"),
    (Words, Words, Grows, "@.flat_map(|line| line.split_whitespace())"),
    (Words, Words, Keeps, "@.filter(|word| (hash(word) + $s) % 4 != 0)"),
    (Words, Words, Shuffles, "flatten([@, $W])"),
    (Words, Strings, Keeps, "@.map(|word| word.to_uppercase())"),
    (Words, Strings, Shuffles, "@/*.owned()*/.distinct()"),
    (Words, Strings, Sorts, "@/*.owned()*/.sort()"),
    (Words, Pairs, Shuffles, "@/*.owned()*/.count().map(|(word, n)| (hash::<String>(&word) % $k, n))"),
    (Words, Strings, Shuffles, "@.map(|word| (word, 1_u64))/*.owned_keys()*/.semi_join($S).keys()"),
    (Words, Words, NeedsOrder, "@.take($k)"),
    (Words, Words, NeedsOrder, "@.enumerate().filter(|(index, _)| index % 3 != 1).values()"),
    (Words, Strings, Keeps, "@/*.owned()*/.chunks($k).flat_map(|chunk| chunk)"),
    (Items, Numbers, Keeps, "@.map(|item| hash(&item) % 1000)"),
    (Items, Words, Keeps, "@.map_ref(|item| item.name.as_str())"),
    (Items, Items, Keeps, "@.filter(|item| item.note.is_some() || item.id < $s)"),
    (Items, Items, Shuffles, "flatten([@, $I])"),
    (Items, Items, Shuffles, "@.distinct()"),
    (Items, Items, Shuffles, "@.map(SparseItem::from).reshuffle().map(Item::from)"),
    (Items, Items, Sorts, "@.sort()"),
    (Items, Items, Sorts, "@.sort_by_key(|item| (item.name.clone(), hash(item)))"),
    (Items, Items, Reduces, "@.key_by(|item| item.id % $k).reduce_by_key(|a, b| a.max(b)).values()"),
    (Items, Items, Shuffles, "@.key_by(|item| item.id % $k).anti_join($N).values()"),
    (Items, Pairs, Shuffles, "@.count().map(|(item, n)| (hash(&item) % $k, n))"),
    (Items, Pairs, Reduces, "@.key_by(|item| item.id % $k).group_by_key().sort_values().map_values(|items| hash(&Vec::from_iter(items)) % 1000)"),
    (Items, Pairs, Joins, "@.key_by(|item| item.id % $k).left_join($J).map_values(|row| hash(&row) % 1000)"),
];

/// Operators with several outputs, and those outputs' kinds.
#[rustfmt::skip]
pub const SPLITS: &[(Kind, &[Kind], &str)] = &[
    (Numbers, &[Numbers, Numbers], "@.partition(|x| (x + $s) % 3 == 0)"),
    (Pairs, &[Pairs, Pairs], "@.partition(|(_, v)| $l.contains(v))"),
    (Words, &[Words, Words], "@.partition(|word| word.len() % 2 == 0)"),
    (Numbers, &[Numbers, Pairs], "@.map(|x| if x % 2 == 0 { Ok(x) } else { Err((x % $k, x)) }).split_results()"),
    (Pairs, &[Numbers, Pairs], "@.parallel_do/*_2*/(|(k, v), a, b| { if v % 3 != 0 { a(mix(v, $s)); } b((k / 2, v)); })"),
    (Numbers, &[Numbers, Strings, Numbers], "@.parallel_do/*_3*/(|x, a, b, c| { count_call(); if x % 2 == 0 { a(x) } else { b(x.to_string()) } c(x / 2); })"),
];

/// Ways to make a scalar of numbers.
pub const VALUES: &[&str] = &[
    "@.len()",
    "@.sum()",
    "@.sum()",
    "@.max().unwrap_or(7)",
    "@.min().map_or($s, scramble)",
    "@.reduce(|a, b| a ^ b).unwrap_or_default()",
    "@.aggregate(agg::Count)",
    "@.map(odd).aggregate(agg::SkipNone(agg::Count)).unwrap_or(5)",
    "@.map(|x| Some((x % 50, x))).aggregate(agg::SkipNone((agg::StdDev, agg::Count))).map_or(0, |(deviation, n)| exactly(deviation * deviation, n))",
    "@.map(|x| Some((x % 1000, x))).aggregate(agg::SkipNone((agg::Mean, agg::Count))).map_or(0, |(mean, n)| exactly(mean, n))",
    "hash(&@.top(3)) % 1000",
    "hash(&@.top_by_key(2, |x| (mix(*x, $s), *x))) % 1000",
];
