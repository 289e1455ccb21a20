; expect: fail
; flags: --search proposals --proposals tests/proposals/initials.txt
; says: no proposal is in the grammar and satisfies the examples
(set-logic SLIA)
(synth-fun initials ((name String)) String ((S String)) ((S String (name (str.++ S S)))))
(constraint (= (initials "ab") "abab"))
(check-synth)
