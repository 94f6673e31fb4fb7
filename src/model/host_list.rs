//! Lists of hosts in the bracket form of Slurm and pdsh: `gpu-[001-004,017],login`.
//!
//! The order and the leading zeros matter here, and the crates for this form keep only one of them.

use itertools::Itertools;

use super::text;

/// The names in the order given, if there are at most `most`.
pub fn expand(list: &str, most: usize) -> Result<Vec<String>, String> {
    let mut names = Vec::new();
    let mut in_brackets = false;
    let is_separator = |character: char| {
        in_brackets = character == '[' || (in_brackets && character != ']');
        !in_brackets && (character == ',' || character.is_whitespace())
    };
    for pattern in list.split(is_separator).filter(|pattern| !pattern.is_empty()) {
        names.extend(expand_pattern(pattern, most)?);
        if names.len() > most {
            return Err(too_many(most));
        }
    }
    if names.is_empty() {
        return Err("it names no host".into());
    }
    Ok(names)
}

fn too_many(most: usize) -> String {
    format!("it names more than {most} hosts")
}

fn expand_pattern(pattern: &str, most: usize) -> Result<Vec<String>, String> {
    const MAX_NAME_LENGTH: usize = 255;
    let mut names = vec![String::new()];
    let mut rest = pattern;
    while !rest.is_empty() {
        let (endings, after) = match rest.strip_prefix('[') {
            Some(inside) => {
                let unclosed = || format!("the '[' in '{pattern:.60}' is not closed");
                let (ranges, after) = inside.split_once(']').ok_or_else(unclosed)?;
                (numbers(ranges, most)?, after)
            }
            None => {
                let (plain, after) = rest.split_at(rest.find('[').unwrap_or(rest.len()));
                if !is_plain(plain) {
                    return Err(format!("'{pattern:.60}' is not a host's name"));
                }
                (vec![plain.to_owned()], after)
            }
        };
        if names.len() * endings.len() > most {
            return Err(too_many(most));
        }
        if endings.iter().any(|ending| names[0].len() + ending.len() > MAX_NAME_LENGTH) {
            return Err(format!("a name is longer than {MAX_NAME_LENGTH} characters"));
        }
        let joined = names.iter().flat_map(|name| endings.iter().map(|end| name.clone() + end));
        names = joined.collect();
        rest = after;
    }
    Ok(names)
}

fn numbers(ranges: &str, most: usize) -> Result<Vec<String>, String> {
    let mut numbers = Vec::new();
    for range in ranges.split(',').map(str::trim) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let bounds = first.parse::<u32>().ok().zip(last.parse::<u32>().ok());
        let width = first.len();
        let Some((low, high)) = bounds.filter(|(low, high)| low <= high && width <= 10) else {
            return Err(format!("'{range:.60}' is not a number or a rising range"));
        };
        if numbers.len() + (high - low) as usize >= most {
            return Err(too_many(most));
        }
        numbers.extend((low..=high).map(|number| format!("{number:0width$}")));
    }
    Ok(numbers)
}

/// Whether a name can stand in a list, and in a shell's quotes.
pub fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c))
}

/// The bracket form, in natural order.
pub fn fold<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> =
        names.into_iter().sorted_by(|a, b| text::natural_order(a, b)).dedup().collect();
    let is_alike = |a: &&str, b: &&str| match (split_number(a), split_number(b)) {
        (Some((first_stem, _)), Some((second_stem, _))) => first_stem == second_stem,
        _ => false,
    };
    let fold_alike = |alike: &[&str]| match split_number(alike[0]) {
        Some((stem, _)) if alike.len() > 1 => {
            let numbers: Vec<_> = alike.iter().map(|name| &name[stem.len()..]).collect();
            format!("{stem}[{}]", ranges(&numbers))
        }
        _ => alike[0].to_owned(),
    };
    names.chunk_by(is_alike).map(fold_alike).join(",")
}

fn split_number(name: &str) -> Option<(&str, &str)> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = &name[stem.len()..];
    (1..=9).contains(&digits.len()).then_some((stem, digits))
}

fn ranges(numbers: &[&str]) -> String {
    let follows = |a: &&str, b: &&str| {
        a.parse::<u32>().is_ok_and(|number| format!("{:01$}", number + 1, a.len()) == *b)
    };
    let range = |run: &[&str]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run.concat(),
    };
    numbers.chunk_by(follows).map(range).join(",")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{expand, fold};

    #[test]
    fn order_and_zeros_are_kept() {
        let names = expand("z, gpu-[009-010,002] r[1-2]n[8-9].ib\n", 9).unwrap();
        assert_eq!(names.join(" "), "z gpu-009 gpu-010 gpu-002 r1n8.ib r1n9.ib r2n8.ib r2n9.ib");
        let names = ["n10", "n9", "n8", "n12", "login", "gpu-017", "gpu-018", "n9"];
        assert_eq!(fold(names), "gpu-[017-018],login,n[8-10,12]");
    }

    #[test]
    fn a_bad_or_huge_list_is_refused() {
        for (list, reason) in [
            (" ", "names no host"),
            ("n[1-4", "is not closed"),
            ("n[4-1]", "rising range"),
            ("n[]", "rising range"),
            ("n1]", "not a host's name"),
            ("n[0-4294967295]", "more than 100"),
            ("n[1-20][1-20]", "more than 100"),
        ] {
            assert!(expand(list, 100).unwrap_err().contains(reason), "{list}");
        }
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn a_folded_list_expands_to_its_names(
            names in prop::collection::btree_set("[ab]-?[019]{0,3}", 1..40),
        ) {
            let mut expanded = expand(&fold(names.iter().map(String::as_str)), 100).unwrap();
            expanded.sort();
            prop_assert_eq!(expanded, Vec::from_iter(names));
        }

        #[test]
        fn any_text_gives_a_list_or_a_reason(list in r"[a0-9\[\], é-]{0,20}") {
            prop_assert!(expand(&list, 50).iter().all(|names| (1..=50).contains(&names.len())));
        }
    }
}
