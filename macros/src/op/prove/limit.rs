//! Which paths name the constants that every number type has, such as `T::ZERO` and `f64::INFINITY`.

use syn::{Generics, Ident, Path, Type, TypeParamBound, WherePredicate};

use super::term::Number;
use super::types::{Kind, Primitive};

// The bounds that give a type parameter the constants of the first in each list.
const SCALARS: &[&str] = &["Scalar", "Integer", "Real", "Transcendental"];
const REALS: &[&str] = &["Real", "Transcendental"];
const NUMBERS: &[&str] = &["Number", "Fractional", "Scalar", "Integer", "Real", "Transcendental"];

pub struct Limit<'a> {
    pub number: Number,
    /// A primitive, or a type parameter.
    pub owner: &'a Ident,
    /// For a type parameter, the trait that declares the constant.
    pub bound: Option<&'static str>,
}

/// A user's trait can give any type a constant of such a name. So the path surely means ours only
/// if the type has an inherent constant, which takes priority, or has a bound that declares one,
/// beside which the user's would be ambiguous.
pub fn named_by<'a>(path: &'a Path, generics: &Generics) -> Option<Limit<'a>> {
    let [owner, name] = path.segments.iter().collect::<Vec<_>>()[..] else { return None };
    let (number, providers) = match name.ident.to_string().as_str() {
        _ if path.leading_colon.is_some() => return None,
        "ZERO" => (Number::Whole(0), NUMBERS),
        "ONE" => (Number::Whole(1), NUMBERS),
        "MIN" => (Number::Least, SCALARS),
        "MAX" => (Number::Greatest, SCALARS),
        "NEG_INFINITY" => (Number::NegativeInfinity, REALS),
        "INFINITY" => (Number::Infinity, REALS),
        "NAN" => (Number::Nan, REALS),
        _ => return None,
    };
    let owner = &owner.ident;
    if generics.type_params().any(|param| param.ident == *owner) {
        let provided = bounds(owner, generics).iter().any(|name| providers.contains(&&**name));
        return provided.then_some(Limit { number, owner, bound: Some(providers[0]) });
    }
    let primitive = Primitive::named(&owner.to_string())?;
    let is_its_own = match providers[0] {
        "Number" => primitive.name == "Quad",
        "Scalar" => primitive.kind != Kind::Bool,
        _ => primitive.kind == Kind::Float,
    };
    is_its_own.then_some(Limit { number, owner, bound: None })
}

/// The last name of each trait that bounds a type parameter.
pub fn bounds(parameter: &Ident, generics: &Generics) -> Vec<String> {
    let inline = generics.type_params().filter(|param| param.ident == *parameter);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let later = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(syn::PredicateType { bounded_ty: Type::Path(ty), bounds, .. }) => {
            ty.path.is_ident(parameter).then_some(bounds)
        }
        _ => None,
    });
    let name = |bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(bound) => Some(bound.path.segments.last()?.ident.to_string()),
        _ => None,
    };
    inline.map(|param| &param.bounds).chain(later).flatten().filter_map(name).collect()
}

/// Whether the language's own bounds are all that limits the type parameters.
pub fn are_plainly_bounded(generics: &Generics) -> bool {
    let mut all = generics.type_params().flat_map(|param| bounds(&param.ident, generics));
    generics.where_clause.is_none() && all.all(|name| NUMBERS.contains(&&*name))
}
