//! Places the boxes of a graph in rows, with edges running downwards.

use std::collections::BTreeMap;

const ROW_GAP: f64 = 30.0;
const BOX_GAP: f64 = 18.0;
const EDGE_GAP: f64 = 8.0;
const SWEEPS: usize = 12;

pub(super) type Point = (f64, f64);

pub(super) struct Layout {
    pub(super) size: Point,
    /// The top left corner of each box.
    pub(super) corners: Vec<Point>,
    /// For each edge, the two ends of each curve. Straight lines join one curve to the next.
    pub(super) routes: Vec<Vec<(Point, Point)>>,
}

/// A box, or the lane by which one box's edges cross a row.
#[derive(Default)]
struct Slot {
    row: usize,
    size: Point,
    centre: f64,
    /// Its neighbours in the rows above and below.
    links: [Vec<usize>; 2],
}

/// Every edge must run from a lower index to a higher one.
pub(super) fn arrange(sizes: &[Point], edges: &[(usize, usize)]) -> Layout {
    let mut slots: Vec<_> = sizes.iter().map(|&size| Slot { size, ..Slot::default() }).collect();
    assign_rows(&mut slots, edges);
    let chains = add_lanes(&mut slots, edges);
    let mut rows = order_rows(&slots);
    for sweep in 0..SWEEPS {
        // Even sweeps follow the rows below, and odd ones the rows above.
        let side = (sweep + 1) % 2;
        for step in 0..rows.len() {
            let index = if side == 0 { step } else { rows.len() - 1 - step };
            settle(&mut slots, &mut rows[index], side, sweep == 0);
        }
    }

    let edge = |slot: &Slot, sign: f64| slot.centre + sign * slot.size.0 / 2.0;
    let left = slots.iter().map(|slot| edge(slot, -1.0)).reduce(f64::min).unwrap_or_default();
    let right = slots.iter().map(|slot| edge(slot, 1.0)).reduce(f64::max).unwrap_or_default();
    let mut bands = Vec::new();
    let mut top = 0.0;
    for row in &rows {
        let bottom = top + row.iter().map(|&slot| slots[slot].size.1).fold(0.0, f64::max);
        bands.push((top, bottom));
        top = bottom + ROW_GAP;
    }
    let route = |chain: &Vec<usize>| {
        let first = &slots[chain[0]];
        let start = (first.centre - left, bands[first.row].0 + first.size.1);
        let curves = chain.windows(2).map(|pair| {
            let (from, to) = (&slots[pair[0]], &slots[pair[1]]);
            ((from.centre - left, bands[from.row].1), (to.centre - left, bands[to.row].0))
        });
        std::iter::once((start, start)).chain(curves).collect()
    };
    let boxes = &slots[..sizes.len()];
    Layout {
        size: (right - left, bands.last().map_or(0.0, |band| band.1)),
        corners: boxes.iter().map(|slot| (edge(slot, -1.0) - left, bands[slot.row].0)).collect(),
        routes: chains.iter().map(route).collect(),
    }
}

/// Puts each box just above its first reader, and a box with none just below its last input.
fn assign_rows(slots: &mut [Slot], edges: &[(usize, usize)]) {
    let mut edges = edges.to_vec();
    edges.sort_unstable();
    for &(from, to) in &edges {
        slots[to].row = slots[to].row.max(slots[from].row + 1);
    }
    for leaving in edges.chunk_by(|a, b| a.0 == b.0).rev() {
        let first_reader = leaving.iter().map(|&(_, to)| slots[to].row).min();
        slots[leaving[0].0].row = first_reader.map_or(0, |row| row - 1);
    }
}

/// Gives each edge its chain of slots, one in every row from its start to its end.
fn add_lanes(slots: &mut Vec<Slot>, edges: &[(usize, usize)]) -> Vec<Vec<usize>> {
    let mut lanes = BTreeMap::new();
    let mut chains = Vec::new();
    for &(from, to) in edges {
        let mut chain = vec![from];
        for row in slots[from].row + 1..slots[to].row {
            chain.push(*lanes.entry((from, row)).or_insert_with(|| {
                slots.push(Slot { row, ..Slot::default() });
                slots.len() - 1
            }));
        }
        chain.push(to);
        for pair in chain.windows(2) {
            if !slots[pair[0]].links[1].contains(&pair[1]) {
                slots[pair[0]].links[1].push(pair[1]);
                slots[pair[1]].links[0].push(pair[0]);
            }
        }
        chains.push(chain);
    }
    chains
}

/// Orders each row by a walk of the graph, which keeps connected boxes together.
fn order_rows(slots: &[Slot]) -> Vec<Vec<usize>> {
    let mut rows = vec![Vec::new(); slots.iter().map(|slot| slot.row + 1).max().unwrap_or(0)];
    let mut seen = vec![false; slots.len()];
    let mut pending: Vec<_> = (0..slots.len()).rev().collect();
    while let Some(slot) = pending.pop() {
        if !std::mem::replace(&mut seen[slot], true) {
            rows[slots[slot].row].push(slot);
            pending.extend(slots[slot].links.iter().flat_map(|links| links.iter().rev()));
        }
    }
    rows
}

/// Moves a row's slots as near to their neighbours on `side` as they can get without overlapping.
fn settle(slots: &mut [Slot], row: &mut [usize], side: usize, keep_order: bool) {
    let mut wishes: Vec<_> = row.iter().map(|&slot| (wish(slots, slot, side), slot)).collect();
    if !keep_order {
        wishes.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
    // Packed tight, each slot would be at `offset`. Runs that would collide share one shift.
    let mut offset = 0.0;
    let mut runs: Vec<(f64, usize)> = Vec::new();
    for (place, &(wish, slot)) in row.iter_mut().zip(&wishes) {
        *place = slot;
        let width = slots[slot].size.0;
        let half = (width + if width > 0.0 { BOX_GAP } else { EDGE_GAP }) / 2.0;
        slots[slot].centre = offset + half;
        offset += 2.0 * half;
        let mut run = (wish - slots[slot].centre, 1);
        while let Some(last) = runs.pop_if(|last| last.0 / last.1 as f64 > run.0 / run.1 as f64) {
            run = (run.0 + last.0, run.1 + last.1);
        }
        runs.push(run);
    }
    let shifts = runs.iter().flat_map(|&(sum, len)| std::iter::repeat_n(sum / len as f64, len));
    row.iter().zip(shifts).for_each(|(&slot, shift)| slots[slot].centre += shift);
}

fn wish(slots: &[Slot], slot: usize, side: usize) -> f64 {
    match slots[slot].links[side].as_slice() {
        [] => slots[slot].centre,
        links => links.iter().map(|&link| slots[link].centre).sum::<f64>() / links.len() as f64,
    }
}

#[cfg(test)]
mod tests {
    use super::arrange;

    #[test]
    fn boxes_never_overlap_and_edges_run_downwards() {
        let sizes: Vec<_> = (0..200).map(|i| (f64::from(80 + i % 7 * 20), 40.0)).collect();
        let edges: Vec<_> = (1..200).flat_map(|i| [(i * 7919 % 211 % i, i), (i / 2, i)]).collect();
        let layout = arrange(&sizes, &edges);
        for (a, &(x, y)) in layout.corners.iter().enumerate() {
            assert!(x >= -1e-6 && x + sizes[a].0 <= layout.size.0 + 1e-6);
            for (b, &(other_x, other_y)) in layout.corners.iter().enumerate().take(a) {
                assert!(y != other_y || x + sizes[a].0 < other_x || other_x + sizes[b].0 < x);
            }
        }
        assert!(edges.iter().all(|&(from, to)| layout.corners[from].1 < layout.corners[to].1));
    }
}
