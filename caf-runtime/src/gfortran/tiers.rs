//! Entry points whose commonest case takes a few nanoseconds.

/// Exports a function that tries each of its tiers in turn, until one gives `Some` or the last is reached. Each tier is
/// an `unsafe` block under the ABI, and a function of its own, so a quick one builds no frame for a slow one's sake.
/// A tier that needs a frame may follow `if { CONDITION }`, which is tested before that is built.
///
/// Of many arguments, the first six end with a semicolon. On x86-64 the others come on the stack, laid out as a
/// structure that is passed by value. Declaring them so leaves them there, where the compiler would otherwise load and
/// save them all. All tiers take the same arguments, so going on to the next is a jump.
macro_rules! tiered {
    ($(#[$attribute:meta])* fn $name:ident($($first:ident: $First:ty),*; $($rest:ident: $Rest:ty),* $(,)?) $($tiers:tt)+) => {
        const _: () = {
            #[repr(C)]
            #[derive(Clone, Copy)]
            struct Rest<'a> {
                $($rest: $crate::gfortran::tiers::Slot<$Rest>,)*
                lifetime: std::marker::PhantomData<&'a ()>,
            }
            // A smaller one would be passed in registers, if any were left.
            assert!(size_of::<Rest>() > 16);

            $(#[$attribute])*
            #[cfg(target_arch = "x86_64")]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($first: $First,)* rest: Rest) {
                tiered!(@body rest ($($first: $First),*) ($($rest),*) $($tiers)+)
            }

            $(#[$attribute])*
            #[cfg(not(target_arch = "x86_64"))]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name<'a>($($first: $First,)* $($rest: $Rest),*) {
                let rest = Rest { $($rest: $crate::gfortran::tiers::Slot($rest),)* lifetime: std::marker::PhantomData };
                tiered!(@body rest ($($first: $First),*) ($($rest),*) $($tiers)+)
            }
        };
    };
    ($(#[$attribute:meta])* fn $name:ident($($each:ident: $Each:ty),* $(,)?) $tier:block else $last:block) => {
        $(#[$attribute])*
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($each: $Each),*) {
            #[inline(never)]
            unsafe extern "C" fn next($($each: $Each),*) {
                // SAFETY: the ABI.
                unsafe { $last }
            }
            // SAFETY: the ABI.
            unsafe { $crate::gfortran::tiers::attempt(#[inline(always)] || $tier).unwrap_or_else(|| next($($each),*)) }
        }
    };
    (@body $all:ident $first:tt ($($rest:ident),*) $last:block) => {{
        #[allow(unused_variables, reason = "a tier looks only at what its case needs")]
        let ($($rest),*) = ($($all.$rest.0),*);
        #[allow(unused_unsafe, reason = "a condition may need none")]
        // SAFETY: the ABI.
        unsafe { $last }
    }};
    (@body $all:ident $first:tt $rest:tt if $condition:block $tier:block else $($later:tt)+) => {{
        tiered!(@function next $all $first { tiered!(@body $all $first $rest $($later)+) });
        tiered!(@function chosen $all $first { tiered!(@try $all $first $rest $tier) });
        if tiered!(@body $all () $rest $condition) { tiered!(@call chosen $all $first) } else { tiered!(@call next $all $first) }
    }};
    (@body $all:ident $first:tt $rest:tt $tier:block else $($later:tt)+) => {{
        tiered!(@function next $all $first { tiered!(@body $all $first $rest $($later)+) });
        tiered!(@try $all $first $rest $tier)
    }};
    (@try $all:ident $first:tt $rest:tt $tier:block) => {
        if $crate::gfortran::tiers::attempt(#[inline(always)] || tiered!(@body $all () $rest $tier)).is_none() {
            tiered!(@call next $all $first)
        }
    };
    (@function $name:ident $all:ident ($($first:ident: $First:ty),*) $body:block) => {
        #[inline(never)]
        unsafe extern "C" fn $name($($first: $First,)* $all: Rest) $body
        // Taking its address keeps the compiler from passing the structure's fields one by one.
        const _: () = {
            #[used]
            static ADDRESS: unsafe extern "C" fn($($First,)* Rest) = $name;
        };
    };
    (@call $name:ident $all:ident ($($first:ident: $First:ty),*)) => {
        // SAFETY: the ABI.
        unsafe { $name($($first,)* $all) }
    };
}
pub(super) use tiered;

/// An argument's place on the stack.
#[repr(C, align(8))]
#[derive(Clone, Copy)]
pub struct Slot<T>(pub T);

/// Lets a tier use `?`.
#[inline(always)]
pub fn attempt(tier: impl FnOnce() -> Option<()>) -> Option<()> {
    tier()
}

/// For a tier's conditions: `require(a && b)?`.
#[inline(always)]
pub fn require(condition: bool) -> Option<()> {
    if condition { Some(()) } else { None }
}
