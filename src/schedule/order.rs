//! Chain lengths and cycles. Without recursion: a chain can be 10,000 rows long.

use std::sync::Arc;

use super::Node;

/// How many rows of a cycle are written out.
const NAMED: usize = 12;

/// Fills in `chain` and `cycle` from `after`.
pub fn rank(nodes: &mut [Node]) {
    let mut dependants = vec![0_usize; nodes.len()];
    for &before in nodes.iter().flat_map(|node| &node.after) {
        dependants[before] += 1;
    }
    let mut free: Vec<usize> = (0..nodes.len()).filter(|&index| dependants[index] == 0).collect();
    while let Some(index) = free.pop() {
        nodes[index].chain += usize::from(!nodes[index].done);
        for before in nodes[index].after.clone() {
            nodes[before].chain = nodes[before].chain.max(nodes[index].chain);
            dependants[before] -= 1;
            if dependants[before] == 0 {
                free.push(before);
            }
        }
    }
    if dependants.iter().any(|&left| left > 0) {
        mark_cycles(nodes);
    }
}

fn mark_cycles(nodes: &mut [Node]) {
    let (mut visited, mut depth) = (vec![false; nodes.len()], vec![None; nodes.len()]);
    for root in 0..nodes.len() {
        // Each entry is a row and how many of its edges have been followed.
        let mut path = if visited[root] { Vec::new() } else { vec![(root, 0)] };
        while let Some(&(index, followed)) = path.last() {
            let top = path.len() - 1;
            (visited[index], depth[index], path[top].1) = (true, Some(top), followed + 1);
            let Some(&next) = nodes[index].after.get(followed) else {
                depth[index] = None;
                path.pop();
                continue;
            };
            match depth[next] {
                Some(start) if nodes[index].cycle.is_none() => {
                    // Rows that join a known cycle share its text, so that no row is written out twice.
                    let known =
                        path[start..].iter().rposition(|entry| nodes[entry.0].cycle.is_some());
                    let fresh = &path[known.map_or(start, |at| start + at + 1)..];
                    let cycle = known.and_then(|at| nodes[path[start + at].0].cycle.clone());
                    let cycle: Arc<str> = cycle.unwrap_or_else(|| {
                        let mut names: Vec<_> =
                            fresh.iter().take(NAMED).map(|entry| nodes[entry.0].name()).collect();
                        names.extend(
                            (fresh.len() > NAMED).then(|| format!("{} more", fresh.len() - NAMED)),
                        );
                        format!("{} → {}", names.join(" → "), nodes[next].name()).into()
                    });
                    fresh.iter().for_each(|entry| nodes[entry.0].cycle = Some(cycle.clone()));
                }
                None if !visited[next] => path.push((next, 0)),
                _ => {}
            }
        }
    }
}
