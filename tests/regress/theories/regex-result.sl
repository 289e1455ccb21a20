; says: (re.+
(set-logic SLIA)
(synth-fun r () RegLan ((R RegLan)) ((R RegLan ((str.to_re "k") (re.+ R) (re.opt R)))))
(constraint (str.in_re "kkk" r))
(constraint (not (str.in_re "" r)))
(check-synth)
