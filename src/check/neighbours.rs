//! Which rows could run at the same time but for their claims, without comparing every pair.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use crate::document::approval_key;
use crate::lane::overlap;
use crate::schedule::Node;

/// How many of the latest claims on one folder a new claim is compared with. A collision that
/// this misses costs a hint and no safety: the scheduler compares all claims of started rows.
const RECENT: usize = 64;
/// Folders below this depth are not told apart in the index.
const DEPTH: usize = 8;

/// Each row after all that it waits for, and otherwise in the given order. Rows in or behind a cycle are left out.
pub fn in_order(nodes: &[Node]) -> Vec<usize> {
    let mut waits: Vec<usize> = nodes.iter().map(|node| node.after.len()).collect();
    let mut dependants = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        node.after.iter().for_each(|&before| dependants[before].push(index));
    }
    let mut free: BinaryHeap<_> =
        (0..nodes.len()).filter(|&index| waits[index] == 0).map(Reverse).collect();
    let mut order = Vec::new();
    while let Some(Reverse(index)) = free.pop() {
        order.push(index);
        for &next in &dependants[index] {
            waits[next] -= 1;
            free.extend((waits[next] == 0).then_some(Reverse(next)));
        }
    }
    order
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Marker(String),
    /// Paths whose part before any wildcard is this one.
    At(String),
    Below(String),
}

pub struct Neighbours<'a> {
    nodes: &'a [Node],
    /// For each row, one bit for each row that it comes after, however indirectly.
    earlier: Vec<Vec<u64>>,
    claims: HashMap<Key, Vec<(usize, &'a str)>>,
}

impl<'a> Neighbours<'a> {
    pub fn new(nodes: &'a [Node]) -> Self {
        let earlier = vec![vec![0; nodes.len().div_ceil(64)]; nodes.len()];
        Self { nodes, earlier, claims: HashMap::new() }
    }

    pub fn follows(&self, row: usize, other: usize) -> bool {
        self.earlier[row][other / 64] >> (other % 64) & 1 == 1
    }

    /// Records that `row` comes after `before`.
    pub fn order(&mut self, row: usize, before: usize) {
        if self.follows(row, before) {
            return;
        }
        let mut own = std::mem::take(&mut self.earlier[row]);
        own.iter_mut().zip(&self.earlier[before]).for_each(|(own, theirs)| *own |= theirs);
        own[before / 64] |= 1 << (before % 64);
        self.earlier[row] = own;
    }

    /// Takes the next row of `in_order`. Returns the rows entered before it that it does not come
    /// after and whose claims it meets, each with its own claim.
    pub fn enter(&mut self, row: usize) -> Vec<(usize, &'a str)> {
        let node = &self.nodes[row];
        node.after.iter().rev().for_each(|&before| self.order(row, before));
        let (mut found, mut entries) = (Vec::new(), Vec::new());
        let mut meet = |key: Key, own: &'a str, meets: fn(&str, &str) -> bool| {
            let recent = self.claims.get(&key).into_iter().flatten().rev().take(RECENT);
            let met =
                recent.filter(|&&(other, theirs)| !self.follows(row, other) && meets(own, theirs));
            found.extend(met.map(|&(other, _)| (other, own)));
        };
        for marker in &node.claims.markers {
            meet(Key::Marker(approval_key(marker)), marker, |_, _| true);
            entries.push((Key::Marker(approval_key(marker)), marker));
        }
        for path in &node.claims.writes {
            let mut folder = String::new();
            for part in
                path.split('/').take(DEPTH).take_while(|part| !part.contains(['*', '?', '[', '{']))
            {
                meet(Key::At(folder.clone()), path, overlap);
                entries.push((Key::Below(folder.clone()), path));
                folder = format!("{folder}/{}", part.to_ascii_lowercase());
            }
            meet(Key::At(folder.clone()), path, overlap);
            meet(Key::Below(folder.clone()), path, overlap);
            entries.push((Key::At(folder), path));
        }
        for (key, claim) in entries {
            self.claims.entry(key).or_default().push((row, claim));
        }
        found.sort_by_key(|&(other, _)| Reverse(other));
        found.dedup_by_key(|&mut (other, _)| other);
        found
    }
}
