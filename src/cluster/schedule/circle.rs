//! A round-robin tournament, in which every two players meet once.
//!
//! Its first two rounds pair each player with its two neighbours. Neighbouring ranks mostly share
//! a switch, so those rounds test the ports apart from the uplinks. The third pairs them far apart.

/// With an odd count, one player sits out each round.
pub fn round_count(players: usize) -> usize {
    if players < 2 { 0 } else { players.next_multiple_of(2) - 1 }
}

/// The pairs of a round, from 0. There are none past the last.
pub fn round(players: usize, number: usize) -> Vec<[usize; 2]> {
    let rounds = round_count(players);
    let mut sums: Vec<_> = (0..rounds).collect();
    if let Some(later) = sums.get_mut(2..) {
        later.sort_by_key(|sum| ((sum + rounds - rounds / 2) % rounds).reverse_bits());
    }
    let Some(&sum) = sums.get(number) else { return Vec::new() };

    // The seats of a circle meet when they add up to `sum`, and the one left over meets player 0.
    // The other players sit in a zigzag, which makes the sums 0 and 1 those of neighbours.
    let player = |seat: usize| {
        if (1..=rounds / 2).contains(&seat) { 2 * seat } else { 2 * ((rounds - seat) % rounds) + 1 }
    };
    let pair = |seat: usize| {
        let opposite = (sum + rounds - seat) % rounds;
        let partner = if opposite == seat { 0 } else { player(opposite) };
        Some([partner, player(seat)]).filter(|[low, high]| low < high && *high < players)
    };
    (0..rounds).filter_map(pair).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::{round, round_count};

    #[test]
    fn every_two_meet_once_and_none_plays_twice_in_a_round() {
        for players in 0..40_usize {
            let mut met = BTreeSet::new();
            for number in 0..=round_count(players) {
                let pairs = round(players, number);
                assert_eq!(pairs.iter().flatten().collect::<BTreeSet<_>>().len(), pairs.len() * 2);
                assert!(pairs.into_iter().all(|pair| met.insert(pair)));
            }
            assert_eq!(met.len(), players * players.saturating_sub(1) / 2);
        }
    }

    #[test]
    fn neighbours_meet_first_and_then_the_two_halves() {
        let sorted = |number| Vec::from_iter(BTreeSet::from_iter(round(8, number)));
        assert_eq!(sorted(0), [[0, 1], [2, 3], [4, 5], [6, 7]]);
        assert_eq!(sorted(1), [[0, 7], [1, 2], [3, 4], [5, 6]]);
        let across = round(1000, 2).into_iter().filter(|&[low, high]| low < 500 && high >= 500);
        assert!(across.count() >= 498);
    }
}
