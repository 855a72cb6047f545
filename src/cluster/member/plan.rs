//! Who should have which slot. Every node works this out for itself, from the same facts.

use std::collections::BTreeMap;

use crate::cluster::NodeId;

/// The owner of each slot once `nodes` have equal shares, with as few moves as that takes. A slot whose owner is not
/// among them is free. `None` if there are no nodes.
pub(crate) fn fair_owners(owners: &[NodeId], nodes: &[NodeId]) -> Option<Vec<NodeId>> {
    let share = owners.len().checked_div(nodes.len())?;
    let mut space: BTreeMap<NodeId, usize> = nodes.iter().map(|&node| (node, share)).collect();

    // The odd slots stay with those who have them. Who has the most must not count, since that changes on the way.
    let mut by_slots = nodes.to_vec();
    by_slots.sort_by_cached_key(|&node| (owners.iter().filter(|&&owner| owner == node).count() <= share, node));
    space.extend(by_slots[..owners.len() % nodes.len()].iter().map(|&node| (node, share + 1)));

    // A node keeps its lowest slots, and the others are dealt out in runs, which spread evenly over its cores.
    let mut keeps = |owner: &NodeId| space.get_mut(owner).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
    let kept: Vec<_> = owners.iter().map(|&owner| Some(owner).filter(&mut keeps)).collect();
    let mut takers = space.into_iter().flat_map(|(node, left)| std::iter::repeat_n(node, left));
    kept.into_iter().map(|owner| owner.or_else(|| takers.next())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::placement::{SLOTS, core_of};

    fn count(owners: &[NodeId], node: NodeId) -> usize {
        owners.iter().filter(|&&owner| owner == node).count()
    }

    fn moves(before: &[NodeId], after: &[NodeId]) -> usize {
        before.iter().zip(after).filter(|(before, after)| before != after).count()
    }

    /// Any owners, some of them gone, and any nodes.
    fn cases() -> impl Iterator<Item = (Vec<NodeId>, Vec<NodeId>, fastrand::Rng)> {
        (0..500).map(|seed| {
            let mut random = fastrand::Rng::with_seed(seed);
            let (known, slots) = (random.i64(1..12), random.usize(1..80));
            let owners = (0..slots).map(|_| random.i64(0..known).min(random.i64(0..known))).collect();
            let nodes = (1..12).filter(|&node| node == 5 || random.bool()).collect();
            (owners, nodes, random)
        })
    }

    #[test]
    fn shares_are_equal_with_the_fewest_moves() {
        for (owners, mut nodes, mut random) in cases() {
            let fair = fair_owners(&owners, &nodes).unwrap();
            let (share, odd) = (owners.len() / nodes.len(), owners.len() % nodes.len());
            assert!(fair.iter().all(|owner| nodes.contains(owner)));
            assert!(nodes.iter().all(|&node| (share..=share + 1).contains(&count(&fair, node))));
            let rich = nodes.iter().filter(|&&node| count(&owners, node) > share).count();
            let can_stay = nodes.iter().map(|&node| count(&owners, node).min(share)).sum::<usize>() + rich.min(odd);
            assert_eq!(moves(&owners, &fair), owners.len() - can_stay);
            assert_eq!(fair_owners(&fair, &nodes).unwrap(), fair);
            random.shuffle(&mut nodes);
            assert_eq!(fair_owners(&owners, &nodes).unwrap(), fair);
        }
    }

    #[test]
    fn nodes_that_act_in_any_order_move_no_slot_twice() {
        for (mut owners, nodes, mut random) in cases() {
            let first = fair_owners(&owners, &nodes).unwrap();
            let (fewest, mut moved) = (moves(&owners, &first), 0);
            while let Some(fair) = fair_owners(&owners, &nodes).filter(|fair| *fair != owners) {
                // Otherwise two nodes that act at once, on maps of different ages, could both give up the odd slot.
                assert!(nodes.iter().all(|&node| count(&fair, node) == count(&first, node)));
                let actor = nodes[random.usize(..nodes.len())];
                for (owner, target) in owners.iter_mut().zip(fair) {
                    if *owner != target && (*owner == actor || (target == actor && !nodes.contains(owner))) {
                        (*owner, moved) = (target, moved + 1);
                    }
                }
                assert!(moved <= fewest);
            }
        }
    }

    #[test]
    fn a_newcomer_gets_its_share_on_every_core_and_nothing_else_moves() {
        let (mut owners, mut nodes) = (vec![0; SLOTS.into()], Vec::new());
        assert_eq!(fair_owners(&owners, &nodes), None);
        for newcomer in 1..=10 {
            nodes.push(newcomer * 7 % 11);
            let fair = fair_owners(&owners, &nodes).unwrap();
            let gained: Vec<_> = (0..SLOTS).filter(|&slot| fair[usize::from(slot)] == newcomer * 7 % 11).collect();
            assert_eq!((gained.len(), moves(&owners, &fair)), (fair.len() / nodes.len(), gained.len()));
            let on_core = |core| gained.iter().filter(|&&slot| core_of(slot, 4) == core).count();
            assert!((0..4).all(|core| on_core(core).abs_diff(gained.len() / 4) <= gained.len() / 20));
            owners = fair;
        }
    }
}
