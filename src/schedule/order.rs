//! Chain lengths and cycles. Without recursion: a chain can be 10,000 rows long.

use std::sync::Arc;

use super::Node;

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
                    let members = || path[start..].iter().map(|entry| entry.0);
                    let cycle: Arc<str> = members()
                        .chain([next])
                        .map(|member| nodes[member].name())
                        .collect::<Vec<_>>()
                        .join(" → ")
                        .into();
                    for member in members() {
                        nodes[member].cycle.get_or_insert_with(|| cycle.clone());
                    }
                }
                None if !visited[next] => path.push((next, 0)),
                _ => {}
            }
        }
    }
}
