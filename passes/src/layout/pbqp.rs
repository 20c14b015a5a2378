//! Partitioned Boolean quadratic programming: each node makes a choice, and each choice and pair of choices has a cost.
//!
//! A node with one neighbour or two is folded into them exactly, so chains, trees and series-parallel graphs get the
//! cheapest answer. Where none is left, the node with the most neighbours takes what looks best from where it stands.

use std::collections::{BTreeMap, BTreeSet};

/// The cost of each choice of one node with each of another.
type Matrix = Vec<Vec<f64>>;

#[derive(Default)]
pub(super) struct Problem {
    costs: Vec<Vec<f64>>,
    /// Each edge is kept at both of its ends, with that end's choices as the rows.
    edges: Vec<BTreeMap<usize, Matrix>>,
}

impl Problem {
    pub(super) fn add_node(&mut self, costs: Vec<f64>) -> usize {
        self.costs.push(costs);
        self.edges.push(BTreeMap::new());
        self.costs.len() - 1
    }

    /// Adds to the cost of each pair of choices of two nodes.
    pub(super) fn add_edge(&mut self, one: usize, other: usize, cost: impl Fn(usize, usize) -> f64) {
        let (rows, columns) = (self.costs[one].len(), self.costs[other].len());
        if one == other || columns == 1 {
            self.costs[one]
                .iter_mut()
                .enumerate()
                .for_each(|(i, sum)| *sum += cost(i, if one == other { i } else { 0 }));
        } else if rows == 1 {
            self.costs[other].iter_mut().enumerate().for_each(|(j, sum)| *sum += cost(0, j));
        } else {
            let matrix = self.edges[one].entry(other).or_insert_with(|| vec![vec![0.0; columns]; rows]);
            for (i, row) in matrix.iter_mut().enumerate() {
                row.iter_mut().enumerate().for_each(|(j, sum)| *sum += cost(i, j));
            }
            let transposed = (0..columns).map(|j| matrix.iter().map(|row| row[j]).collect()).collect();
            self.edges[other].insert(one, transposed);
        }
    }

    /// A choice for each node. Ties go to the earlier choice.
    pub(super) fn solve(mut self) -> Vec<usize> {
        let mut by_degree: BTreeSet<_> = self.edges.iter().map(BTreeMap::len).zip(0..).collect();
        let mut removed = Vec::new();
        while let Some(&(degree, _)) = by_degree.first() {
            let (_, node) =
                if degree <= 2 { by_degree.pop_first() } else { by_degree.pop_last() }.expect("there is one");
            let edges = std::mem::take(&mut self.edges[node]);
            for &neighbour in edges.keys() {
                by_degree.remove(&(self.edges[neighbour].len(), neighbour));
                self.edges[neighbour].remove(&node);
            }
            self.fold(node, &edges);
            by_degree.extend(edges.keys().map(|&neighbour| (self.edges[neighbour].len(), neighbour)));
            removed.push((node, edges));
        }

        let mut choices = vec![0; self.costs.len()];
        for (node, edges) in removed.into_iter().rev() {
            let with_neighbours =
                |i: usize| edges.iter().map(|(&other, matrix)| matrix[i][choices[other]]).sum::<f64>();
            choices[node] = cheapest(self.costs[node].len(), |i| self.costs[node][i] + with_neighbours(i)).0;
        }
        choices
    }

    /// Charges the neighbours of a node for what it will cost.
    fn fold(&mut self, node: usize, edges: &BTreeMap<usize, Matrix>) {
        let own = self.costs[node].clone();
        match Vec::from_iter(edges)[..] {
            [] => {}
            [(&other, matrix)] => {
                self.add_edge(other, other, |j, _| cheapest(own.len(), |i| own[i] + matrix[i][j]).1);
            }
            [(&one, first), (&other, second)] => {
                self.add_edge(one, other, |j, k| cheapest(own.len(), |i| own[i] + first[i][j] + second[i][k]).1);
            }
            _ => {
                let at_best = |i: usize, (&other, matrix): (&usize, &Matrix)| {
                    cheapest(matrix[i].len(), |j| matrix[i][j] + self.costs[other][j]).1
                };
                let (choice, _) =
                    cheapest(own.len(), |i| own[i] + edges.iter().map(|edge| at_best(i, edge)).sum::<f64>());
                edges.iter().for_each(|(&other, matrix)| self.add_edge(other, other, |j, _| matrix[choice][j]));
            }
        }
    }
}

fn cheapest(count: usize, cost: impl Fn(usize) -> f64) -> (usize, f64) {
    (0..count).map(|i| (i, cost(i))).min_by(|one, other| one.1.total_cmp(&other.1)).expect("a node has a choice")
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHOICES: usize = 3;
    const NODES: usize = 7;

    fn noise(seed: usize, of: [usize; 4]) -> f64 {
        let mix = |hash: u64, part: usize| (hash ^ part as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29);
        (of.into_iter().fold(seed as u64 + 1, mix) % 20) as f64
    }

    /// The cost of the solver's answer, and that of the best.
    fn costs(seed: usize, edges: &[(usize, usize)]) -> (f64, f64) {
        let mut problem = Problem::default();
        for node in 0..NODES {
            problem.add_node((0..CHOICES).map(|i| noise(seed, [node, node, i, i])).collect());
        }
        edges.iter().for_each(|&(a, b)| problem.add_edge(a, b, |i, j| noise(seed, [a, b, i, j])));
        let total = |choices: &[usize]| -> f64 {
            let pairs = (0..NODES).map(|node| (node, node)).chain(edges.iter().copied());
            pairs.map(|(a, b)| noise(seed, [a, b, choices[a], choices[b]])).sum()
        };
        let digits = |number: usize| Vec::from_iter((0..NODES).map(|node| number / CHOICES.pow(node as u32) % CHOICES));
        (total(&problem.solve()), cheapest(CHOICES.pow(NODES as u32), |number| total(&digits(number))).1)
    }

    #[test]
    fn trees_and_rings_are_solved_exactly() {
        for seed in 0..20 {
            let tree = Vec::from_iter((1..NODES).map(|node| (noise(seed, [node; 4]) as usize % node, node)));
            let ring = Vec::from_iter((0..NODES).map(|node| (node, (node + 1) % NODES)));
            for (found, best) in [costs(seed, &tree), costs(seed, &ring)] {
                assert_eq!(found, best);
            }
        }
    }

    #[test]
    fn complete_graphs_are_solved_nearly() {
        let all = Vec::from_iter((0..NODES).flat_map(|a| (0..a).map(move |b| (a, b))));
        let (found, best) =
            (0..20).map(|seed| costs(seed, &all)).fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        assert!(found <= 1.15 * best, "{found} against {best}");
    }
}
