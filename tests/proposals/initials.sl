; Abbreviates a name to its initials.
(set-logic SLIA)
(synth-fun initials ((name String)) String
  ((S String) (I Int))
  ((S String (name " " "." (str.++ S S) (str.at S I) (str.substr S I I)))
   (I Int (0 1 (+ I I) (str.len S) (str.indexof S S I)))))
(constraint (= (initials "Grace Hopper") "G.H."))
(constraint (= (initials "Kurt Godel") "K.G."))
(constraint (= (initials "Emmy Noether") "E.N."))
(constraint (= (initials "Al Khwarizmi") "A.K."))
(check-synth)
