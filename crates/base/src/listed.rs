//! Enums that can list their variants.

/// Declares an enum without fields, and its constant `ALL`.
#[macro_export]
macro_rules! listed {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident,)+ }) => {
        $(#[$meta])*
        $visibility enum $name {
            $($(#[$variant_meta])* $variant,)+
        }

        impl $name {
            /// Every variant, in order.
            $visibility const ALL: [$name; [$($name::$variant),+].len()] = [$($name::$variant),+];
        }
    };
}
