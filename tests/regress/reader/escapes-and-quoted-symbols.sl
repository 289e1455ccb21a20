; says: (define-fun |a b| ((|x;y| String)) String (str.++ |x;y| "\u{5c}n""\u{e9}\u{d800}"))
(synth-fun |a b| ((|x;y| String)) String ((S String)) ((S String ((str.++ |x;y| "\n""é\u{d800}")))))
(constraint (= (|a b| "\u0041") "A\u{5c}n""\u{e9}\ud800"))
(check-synth)
